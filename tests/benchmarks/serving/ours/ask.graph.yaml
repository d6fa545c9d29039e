format: 1
state:
  n: {type: integer, default: 0}
  prompt: {type: string, default: ""}
  reply: {type: string, default: ""}
agents:
  writer: {model: "openai:gpt-5.4-mini"}
nodes:
  increment: {kind: function, call: "steps.py:increment"}
  answer: {kind: llm, agent: writer, prompt: "{{ prompt }}", into: reply}
edges:
  - {from: START, to: increment}
  - {from: increment, to: answer}
  - {from: answer, to: END}
