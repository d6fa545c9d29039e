format: 1
state:
  mode: {type: string, default: plain}
  draft: {type: string}
  total: {type: integer, default: 0, reducer: {call: "steps.py:add"}}
agents:
  writer: {model: scripted, replies: [A draft.], price: {input: 1000, output: 1000}}
nodes:
  write: {kind: llm, agent: writer, prompt: Write., into: draft}
  work: {kind: function, call: "steps.py:work"}
  risky: {kind: decision, condition: mode == "ask"}
  confirm: {kind: approval, message: Go on?}
  polish: {kind: llm, agent: writer, prompt: Polish., into: draft}
edges:
  - {from: START, to: write}
  - {from: write, to: work}
  - {from: work, to: risky}
  - {from: risky, to: confirm, route: "true"}
  - {from: risky, to: polish, route: "false"}
  - {from: confirm, to: polish, route: approve}
