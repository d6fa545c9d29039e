format: 1
state:
  n: {type: integer, default: 0}
nodes:
  increment: {kind: function, call: "steps.py:increment"}
edges:
  - {from: START, to: increment}
  - {from: increment, to: END}
