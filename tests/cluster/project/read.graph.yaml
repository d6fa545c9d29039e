state:
  scan: {type: file}
  text: {type: string}
output: text
nodes:
  read: {kind: extract, file: scan, into: text}
edges:
  - {from: START, to: read}
