format: 1
name: Support desk
description: A ticket arrives by webhook, an agent drafts a reply, and a person approves it from a link in Slack. After a wait, the reply goes out.
state:
  ticket_id: {type: string, default: example}
  ticket: {type: string, default: Order 1042 has not arrived. Where is it?, description: What the customer wrote.}
  reply_url: {type: string, default: "", description: Where the helpdesk takes the reply. Leave it empty to send nothing.}
  reply: {type: string, default: ""}
output: reply
triggers:
  new_ticket:
    webhook: tickets
    secret_env: TICKETS_SECRET
    key: body.id
    input: {ticket_id: str(body.id), ticket: body.text, reply_url: "body.get('reply_url', '')"}
notify:
  - {on: [pause, failed], url: "{{ env.SLACK_URL }}", json: {text: "{{ message }} {{ link }}"}}
agents:
  assistant:
    # A stand-in, which says the same whatever it is told. For a real model, write for example: "openai:gpt-5.4-mini"
    model: scripted
    instructions: You answer a kitchen shop's tickets. Track an order before you say where it is.
    tools: [tools.py:track_order]
    replies:
      - tool_calls: [{name: track_order, arguments: {number: 1042}}]
      - I am sorry, your teapot was lost in transit. We are sending you a new one today.
nodes:
  draft: {kind: llm, agent: assistant, prompt: "{{ ticket }}", into: reply}
  review: {kind: approval, message: Send this reply to the customer?, show: [ticket, reply_url], edit: [reply]}
  turned_down: {kind: finish, reason: A person will write to the customer instead}
  second_thoughts: {kind: wait, for: 5s}
  can_send: {kind: decision, condition: reply_url != ""}
  send:
    kind: http
    method: POST
    url: "{{ reply_url }}"
    headers: {Idempotency-Key: "reply-{{ ticket_id }}"}   # a crash during the request sends it again
    json: {text: "{{ reply }}"}
    retry: {attempts: 5, wait: 2}
edges:
  - {from: START, to: draft}
  - {from: draft, to: review}
  - {from: review, to: second_thoughts, route: approve}
  - {from: review, to: turned_down, route: reject}
  - {from: second_thoughts, to: can_send}
  - {from: can_send, to: send, route: "true"}
  - {from: can_send, to: END, route: "false"}
  - {from: send, to: END}
notes:
  about:
    text: Press Run to try it here. To put it to work, set TICKETS_SECRET and SLACK_URL in .env, and start studio serve.
    node: review
  model:
    text: The assistant starts as a stand-in with fixed replies. Press Connect a model to use a real one.
    node: draft
  wait:
    text: Time to stop a reply that was approved by mistake. A real desk might wait 10m.
    node: second_thoughts
layout:
  START: [64, 0]
  draft: [0, 100]
  review: [0, 230]
  turned_down: [-260, 360]
  second_thoughts: [0, 360]
  can_send: [0, 490]
  send: [-260, 620]
  END: [64, 750]
