state:
  log: {type: list, reducer: append}
  gates: {type: object, default: {}}
  fate: {type: string, default: ""}
  seconds: {type: number, default: 0}
nodes:
  nap: {kind: wait, for: 1m}
  a: {kind: function, call: "steps.py:work"}
  sleep: {kind: wait, for: 2d}
  b: {kind: function, call: "steps.py:work", retry: {attempts: 2, wait: 3600}}
edges: [{from: START, to: nap}, {from: nap, to: a}, {from: a, to: sleep}, {from: sleep, to: b}]
