format: 1
state:
  subject: {type: string, required: true}
  title: {type: string, default: ""}
  n: {type: integer, default: 0, reducer: add}
  words: {type: list, default: [], reducer: extend}
output: title
nodes:
  count: {kind: set, values: {n: 1}}
  name it: {kind: function, call: "steps.py:name_it"}
edges:
  - {from: START, to: count}
  - {from: count, to: name it}
