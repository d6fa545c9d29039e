format: 1
name: Router by commands
description: Each function says where to go next. The dotted jumps are found in its source, not declared.
state:
  query: {type: string, default: Will it rain in Lisbon tomorrow?}
  intent: {type: string}
  reply: {type: string}
output: reply
nodes:
  start: {kind: function, call: "steps.py:start"}
  classify: {kind: function, call: "steps.py:classify"}
  weather: {kind: function, call: "steps.py:weather"}
  general: {kind: function, call: "steps.py:general"}
edges:
  - {from: START, to: start}
groups:
  Routing: [start, classify]
  Desks: [weather, general]
notes:
  about:
    text: The dotted jumps are not edges. Each function returns a Command that says where to go next.
    node: classify
  try:
    text: Run it with a query that is not about the weather, to end up here.
    node: general
layout:
  START: [204, 0]
  start: [140, 120]
  classify: [140, 250]
  weather: [0, 430]
  general: [280, 430]
  END: [204, 580]
