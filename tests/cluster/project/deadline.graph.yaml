format: 1
state:
  verdict: {type: string}
output: verdict
nodes:
  ask: {kind: approval, timeout: 3}
  late: {kind: set, values: {verdict: "'late'"}}
edges:
  - {from: START, to: ask}
  - {from: ask, to: late, kind: timeout}
