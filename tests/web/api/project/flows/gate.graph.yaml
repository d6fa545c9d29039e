description: Runs until the file named in `gate` says how to end.
state:
  gate: {type: string, required: true}
  said: {type: string}
nodes:
  wait: {kind: function, call: "steps.py:wait"}
edges:
  - {from: START, to: wait}
