format: 1
name: Writer and critic
description: A writer revises its draft until a critic approves it.
state:
  task:
    type: string
    default: Describe a 750 ml insulated steel bottle for cyclists, in one sentence.
  result: {type: string, default: ""}
  review: {type: object}
  drafts: {type: integer, default: 0}
output: result
agents:
  # Stand-ins, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
  writer:
    model: scripted
    instructions: You write product descriptions. Reply with the text alone.
    settings: {delay: 0.02}
    replies:
      - An amazing, revolutionary bottle that will change your life.
      - A 750 ml steel bottle that keeps tea hot all morning, and fits a bicycle's cage.
  critic:
    model: scripted
    instructions: You approve only texts that give facts instead of praise.
    settings: {delay: 0.02}
    replies:
      - feedback: All praise and no facts. Give its size, its material and one use.
        approved: false
      - {feedback: Concrete and short., approved: true}
nodes:
  begin: {kind: set, values: {drafts: 0}}
  write:
    kind: llm
    agent: writer
    prompt: |-
      {{ task }}{% if drafts %}

      Your last draft:
      {{ result }}

      Revise it to meet this feedback:
      {{ review.feedback }}{% endif %}
    into: result
  critique:
    kind: llm
    agent: critic
    prompt: |-
      The task: {{ task }}

      The draft:
      {{ result }}

      Give `feedback`, and say if it is `approved`.
    into: review
    schema:
      type: object
      properties: {feedback: {type: string}, approved: {type: boolean}}
      required: [feedback, approved]
      additionalProperties: false
  tally: {kind: set, values: {drafts: drafts + 1}}
  good: {kind: decision, condition: review.approved or drafts >= 3}
edges:
  - {from: START, to: begin}
  - {from: begin, to: write}
  - {from: write, to: critique}
  - {from: critique, to: tally}
  - {from: tally, to: good}
  - {from: good, to: END, route: true}
  - {from: good, to: write, route: false}
notes:
  model:
    text: The agents start as stand-ins with fixed replies. Press Connect a model to use real ones.
    node: write
  try:
    text: The draft goes back until the critic approves, for three drafts at most. Try drafts >= 1 as the condition.
    node: good
layout:
  START: [64, 0]
  begin: [0, 100]
  write: [0, 230]
  critique: [0, 360]
  tally: [0, 490]
  good: [0, 620]
  END: [64, 740]
