format: 1
state:
  topic: {type: string, default: tides}
  draft: {type: string}
output: draft
agents:
  writer: {model: scripted, replies: [A confidential draft.], price: {input: 1000, output: 1000}}
nodes:
  write: {kind: llm, agent: writer, prompt: "Write about {{ topic }}.", into: draft}
  sign_off: {kind: approval, show: [draft]}
  publish: {kind: set, values: {draft: draft + ' Published.'}}
edges:
  - {from: START, to: write}
  - {from: write, to: sign_off}
  - {from: sign_off, to: publish, route: approve}
