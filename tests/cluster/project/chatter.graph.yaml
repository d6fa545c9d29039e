format: 1
state:
  topic: {type: string}
  reply: {type: string}
agents:
  writer: {model: scripted, replies: [More.], price: {input: 1000, output: 1000}}
nodes:
  again: {kind: loop, times: 10}
  write: {kind: llm, agent: writer, prompt: "{{ topic }}", into: reply}
edges:
  - {from: START, to: again}
  - {from: again, to: write, route: body}
