name: Count
state:
  n: {type: integer, default: 0}
  up_to: {type: integer, default: 3}
  note: {}
output: n
nodes:
  add: {kind: set, values: {n: n + 1}, router: "'again' if n < up_to else 'done'"}
edges:
  - {from: START, to: add}
  - {from: add, to: add, route: again}
  - {from: add, to: END, route: done}
