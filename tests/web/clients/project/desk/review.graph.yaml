format: 1
state:
  messages: {type: messages, default: []}
agents:
  writer: {model: scripted, replies: [A confidential draft.]}
nodes:
  write: {kind: llm, agent: writer, messages: messages}
  sign_off: {kind: approval}
edges:
  - {from: START, to: write}
  - {from: write, to: sign_off}
  - {from: sign_off, to: END, route: approve}
  - {from: sign_off, to: END, route: reject}
