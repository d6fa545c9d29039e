format: 1
state:
  subject: {type: string, required: true}
  title: {type: string, default: ""}
output: title
nodes:
  name it: {kind: function, call: "steps.py:name_it"}
edges:
  - {from: START, to: name it}
