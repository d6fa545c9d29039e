name: Soak
state:
  items: {type: list, default: [1, 2, 3]}
  done: {type: list, default: [], reducer: append}
  answers: {type: list, default: [], reducer: append}
  draft: {type: string, default: ""}
agents:
  writer: {model: scripted, replies: [Tides come from the Moon.], settings: {delay: 0.01}}
nodes:
  first: {kind: function, call: "steps.py:work"}
  each: {kind: map, over: items}
  part: {kind: function, call: "steps.py:work"}
  write: {kind: llm, agent: writer, prompt: Write., into: draft}
  twice: {kind: loop, times: 2}
  sign_off: {kind: approval, message: "Answer {{ len(answers) + 1 }}?", into: answers}
  publish: {kind: function, call: "steps.py:work"}
edges:
  - {from: START, to: first}
  - {from: first, to: each}
  - {from: each, to: part, route: body}
  - {from: each, to: write}
  - {from: write, to: twice}
  - {from: twice, to: sign_off, route: body}
  - {from: sign_off, to: publish, route: approve}
  - {from: twice, to: END}
