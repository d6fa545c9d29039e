name: Revise
nodes:
  first: {kind: set, values: {doc: 'doc | {"key 5": 1}'}}
  second: {kind: set, values: {doc: 'doc | {"key 5": 2}'}}
edges:
  - {from: START, to: first}
  - {from: first, to: second}
