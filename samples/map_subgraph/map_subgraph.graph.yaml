format: 1
name: Map over a subgraph
description: Measures each text with another graph, two at a time, and keeps the results in the texts' order.
state:
  texts:
    type: list
    default:
      - Short and plain.
      - A longer sentence takes its time, and it wanders a little before it ends.
      - Graphs can call other graphs.
  measures: {type: list, default: [], reducer: append}
  words: {type: integer}
output: measures
nodes:
  each text: {kind: map, over: texts, as: text, concurrency: 2}
  measure:
    kind: subgraph
    graph: measure.graph.yaml
    inputs: {text: text}
    outputs: {measures: measure}
  add up: {kind: set, values: {words: "sum(each.words for each in measures)"}}
edges:
  - {from: START, to: each text}
  - {from: each text, to: measure, route: body}
  - {from: each text, to: add up}
  - {from: add up, to: END}
notes:
  about:
    text: Runs its body once for each text, two at a time. Try adding a text to the input.
    node: each text
  try:
    text: This node is another graph. Select it and press Enter to look inside.
    node: measure
layout:
  START: [204, 0]
  each text: [140, 100]
  measure: [0, 250]
  add up: [280, 250]
  END: [344, 380]
