format: 1
name: Measure one text
state:
  text: {type: string, default: A text to measure.}
  tokens: {type: list, default: []}
  measure: {type: object}
output: measure
nodes:
  split:
    kind: set
    values:
      tokens: "[word.strip('.,;:!?') for word in text.split()]"
  count:
    kind: set
    values:
      measure: "{'words': len(tokens), 'longest': max([len(word) for word in tokens] or [0])}"
edges:
  - {from: START, to: split}
  - {from: split, to: count}
  - {from: count, to: END}
notes:
  about:
    text: Map over a subgraph calls this graph once for each text. Try running it alone, with a text of your own.
    node: split
layout:
  START: [64, 0]
  split: [0, 100]
  count: [0, 230]
  END: [64, 360]
