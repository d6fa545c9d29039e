format: 1
state:
  question: {type: string, required: true, description: What to do.}
  answer: {type: string, default: ""}
output: answer
nodes:
  act: {kind: function, call: "steps.py:act"}
edges:
  - {from: START, to: act}
