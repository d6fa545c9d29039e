format: 1
name: Echo
description: Repeats the conversation.
state:
  messages:
    type: messages
    default: [{role: system, content: Be brief.}, {role: user, content: An example}]
nodes:
  echo: {kind: function, call: "steps.py:echo"}
edges:
  - {from: START, to: echo}
