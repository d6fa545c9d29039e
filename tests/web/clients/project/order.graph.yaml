format: 1
state:
  lines:
    type: list
    required: true
    schema:
      items: {$ref: "#/$defs/Line"}
      $defs: {Line: {type: object, properties: {price: {type: number}}, required: [price]}}
  scan: {type: file}
  total: {type: object}
output: total
nodes:
  add: {kind: set, values: {total: "{'sum': sum(line.price for line in lines), 'scan': scan and scan.name}"}}
edges:
  - {from: START, to: add}
