name: Review
state:
  topic: {type: string, default: tides}
  draft: {type: string}
  log: {type: list, default: [], reducer: append}
  verdict: {type: object}
output: draft
agents:
  writer: {model: scripted, replies: [A draft.], price: {input: 1000, output: 1000}}
nodes:
  write: {kind: llm, agent: writer, prompt: "Write about {{ topic }}.", into: draft}
  sign_off: {kind: approval, message: "Publish?", edit: [draft], into: verdict}
  publish: {kind: set, values: {log: draft}}
edges:
  - {from: START, to: write}
  - {from: write, to: sign_off}
  - {from: sign_off, to: publish, route: approve}
