format: 1
name: Debate
description: Two agents argue in rounds, until a judge has heard enough.
state:
  task: {type: string, default: A team of five should keep all its code in one repository.}
  conversation: {type: messages, default: []}
  ruling: {type: object}
  rounds: {type: integer, default: 0}
  result: {type: string, default: ""}
output: result
agents:
  # Stand-ins, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
  for:
    model: scripted
    instructions: You argue for the motion, in two sentences.
    settings: {delay: 0.02}
    replies:
      - One repository means one commit for a change that spans services. Nothing drifts out of step.
      - Builds can be limited to what changed. Five people cannot afford to keep versions in step by hand.
  against:
    model: scripted
    instructions: You argue against the motion, in two sentences.
    settings: {delay: 0.02}
    replies:
      - Every change then waits for every test. Separate repositories keep builds quick and owners clear.
      - That takes tooling which someone must maintain. I grant that it is little at this size.
  judge:
    model: scripted
    instructions: You judge debates fairly, and end them once nothing new is said.
    settings: {delay: 0.02}
    replies:
      - {verdict: "Not done: the point about slow builds is unanswered.", done: false}
      - verdict: One repository wins for a team of five, provided that builds cover only what changed.
        done: true
nodes:
  open: {kind: set, values: {conversation: "[{'role': 'user', 'content': task}]", rounds: 0}}
  for: {kind: llm, agent: for, messages: conversation}
  against: {kind: llm, agent: against, messages: conversation}
  judge:
    kind: llm
    agent: judge
    prompt: |-
      {% for turn in conversation if turn.role != 'tool' and turn.content %}{{ turn.name | default('The question') }}: {{ turn.content }}

      {% endfor %}Give your `verdict` on this debate so far. Set `done` if another round would not change it.
    into: ruling
    schema:
      type: object
      properties: {verdict: {type: string}, done: {type: boolean}}
      required: [verdict, done]
      additionalProperties: false
  tally: {kind: set, values: {rounds: rounds + 1, result: ruling.verdict}}
  settled: {kind: decision, condition: ruling.done or rounds >= 3}
edges:
  - {from: START, to: open}
  - {from: open, to: for}
  - {from: for, to: against}
  - {from: against, to: judge}
  - {from: judge, to: tally}
  - {from: tally, to: settled}
  - {from: settled, to: END, route: true}
  - {from: settled, to: for, route: false}
notes:
  model:
    text: The agents start as stand-ins with fixed replies. Press Connect a model to use real ones.
    node: for
  about:
    text: The judge's reply has a schema, so a decision can read its done field.
    node: judge
  try:
    text: Try rounds >= 1 as the condition, to end the debate after one round.
    node: settled
layout:
  START: [64, 0]
  open: [0, 100]
  for: [0, 230]
  against: [0, 360]
  judge: [0, 490]
  tally: [0, 620]
  settled: [0, 750]
  END: [64, 870]
