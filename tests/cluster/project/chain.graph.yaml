format: 1
state:
  log: {type: list, default: [], reducer: append}
  gates: {type: object, default: {}}
  fate: {type: string, default: ""}
  seconds: {type: number, default: 0}
output: log
nodes:
  a: {kind: function, call: "steps.py:work"}
  b: {kind: function, call: "steps.py:work"}
  c: {kind: function, call: "steps.py:work"}
  d: {kind: function, call: "steps.py:work"}
  e: {kind: function, call: "steps.py:work"}
edges:
  - {from: START, to: a}
  - {from: a, to: b}
  - {from: b, to: c}
  - {from: c, to: d}
  - {from: d, to: e}
