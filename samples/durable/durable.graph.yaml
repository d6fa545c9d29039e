format: 1
name: Resume without paying twice
description: The review fails on its first attempt. Resume the run, and the costs show that the draft was paid for once.
state:
  topic: {type: string, default: a planned outage on Saturday night}
  draft: {type: string, default: ""}
  review: {type: object}
  result: {type: string, default: ""}
output: result
agents:
  # Stand-ins, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
  writer:
    model: scripted
    instructions: You write brief notices to customers.
    settings: {delay: 0.02}
    replies:
      - The service will be down on Saturday night while we move to new servers. Your data is not affected.
  reviewer:
    model: scripted
    instructions: You check notices for what a customer would still want to know.
    settings: {delay: 0.02}
    replies:
      - Happy to help! Let me have a look at that notice.  # not the JSON that was asked for, so the node fails
      - {missing: When exactly it starts and ends., addition: We expect it to last from 22:00 to 23:00 UTC.}
nodes:
  draft:
    kind: llm
    agent: writer
    prompt: Write a notice about {{ topic }}.
    into: draft
  review:
    kind: llm
    description: Fails on its first attempt, on purpose. Resume the run.
    agent: reviewer
    prompt: "Say what is `missing` from this notice, and write one sentence as an `addition`: {{ draft }}"
    schema:
      type: object
      properties:
        missing: {type: string}
        addition: {type: string}
      required: [missing, addition]
    into: review
  finalize:
    kind: set
    values:
      result: draft + ' ' + review.addition
edges:
  - {from: START, to: draft}
  - {from: draft, to: review}
  - {from: review, to: finalize}
  - {from: finalize, to: END}
notes:
  model:
    text: The agents start as stand-ins with fixed replies. Press Connect a model to use real ones.
    node: draft
  try:
    text: "This fails the first time, on purpose. Press Resume, then open Cost: the draft was not asked for again."
    node: review
layout:
  START: [64, 0]
  draft: [0, 100]
  review: [0, 230]
  finalize: [0, 360]
  END: [64, 480]
