format: 1
name: Chat agent with tools
description: A support agent looks up an order by itself, but a person must approve a refund of over $20.
state:
  messages:
    type: messages
    keep: 100
    default:
      - {role: user, content: "Order 1042 arrived broken. Can I have my money back?"}
  result: {type: string, default: ""}
output: result
agents:
  assistant:
    # A stand-in, which says the same whatever it is told. For a real model, write for example: "openai:gpt-5.4-mini"
    model: scripted
    instructions: You help a kitchen shop's customers. Look an order up before you refund it.
    tools:
      - tools.py:look_up_order
      - {call: "tools.py:refund", approval: {when: amount > 20, edit: [amount]}}
    settings: {delay: 0.02}
    replies:
      - content: Let me look that up.
        tool_calls: [{name: look_up_order, arguments: {number: 1042}}]
      - tool_calls: [{name: refund, arguments: {number: 1042, amount: 34.5}}]
      - I am sorry about the teapot. I asked for a refund of $34.50, and you will get the decision by email.
      - You are welcome. There is no need to send the teapot back.
nodes:
  answer: {kind: llm, agent: assistant, messages: messages, into: result}
edges:
  - {from: START, to: answer}
  - {from: answer, to: END}
notes:
  about:
    text: "The agent calls the functions in tools.py. A refund of over $20 waits for you: try lowering the amount before you approve."
    node: answer
  model:
    text: The assistant starts as a stand-in with fixed replies. Press Connect a model to use a real one.
    node: answer
layout:
  START: [64, 0]
  answer: [0, 100]
  END: [64, 220]
