format: 1
state:
  ticket: {type: string}
  label: {type: object}
  stock: {type: object}
  reply: {type: string}
output: reply
agents:
  clerk: {model: "openai:gpt-5.4-mini", instructions: Be brief., settings: {temperature: 0}}
  helper: {model: "openai:gpt-5.4-mini", tools: ["steps.py:look_up"]}
nodes:
  sort:
    kind: llm
    agent: clerk
    prompt: "Sort this: {{ ticket }}"
    into: label
    schema: {type: object, properties: {team: {type: string}}, required: [team]}
  fetch: {kind: http, method: POST, url: "{{ env.SHOP_URL }}/stock", json: {team: "{{ label.team }}"}, into: stock}
  answer: {kind: llm, agent: helper, prompt: "Answer this: {{ ticket }}", into: reply}
  review: {kind: approval, message: "Send {{ reply }}?"}
edges:
  - {from: START, to: sort}
  - {from: sort, to: fetch}
  - {from: fetch, to: answer}
  - {from: answer, to: review}
