format: 1
name: Plan and execute
description: A planner splits the task into steps, and an executor does them one by one.
state:
  task:
    type: string
    default: Twelve people eat 3 slices each. A pizza has 8 slices and costs $12. What does each person pay?
  plan: {type: object}
  outcome: {type: string, default: ""}
  outcomes: {type: list, default: []}
  result: {type: string, default: ""}
output: result
agents:
  # Stand-ins, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
  planner:
    model: scripted
    instructions: You plan in few steps, and sum up briefly.
    settings: {delay: 0.02}
    replies:
      - {steps: [Work out how many pizzas are needed., Work out what they cost., Split the cost.]}
      - Order 5 pizzas for $60, which comes to $5 for each of the 12 people.
  executor:
    model: scripted
    instructions: You do one step, and show your working.
    settings: {delay: 0.02}
    replies:
      - 12 people at 3 slices is 36 slices. At 8 a pizza that is 4.5, so 5 pizzas.
      - 5 pizzas at $12 cost $60.
      - $60 among 12 people is $5 each.
nodes:
  begin: {kind: set, values: {outcomes: []}}
  plan:
    kind: llm
    agent: planner
    prompt: "Split this task into at most 10 `steps`: {{ task }}"
    into: plan
    schema:
      type: object
      properties: {steps: {type: array, items: {type: string}, maxItems: 10}}
      required: [steps]
      additionalProperties: false
  each step: {kind: loop, times: len(plan.steps)}
  execute:
    kind: llm
    agent: executor
    prompt: |-
      The task: {{ task }}

      {% for text in outcomes %}{{ plan.steps[loop.index0] }}
      {{ text }}

      {% endfor %}Do this step now: {{ plan.steps[outcomes | length] }}
    into: outcome
  record: {kind: set, values: {outcomes: "outcomes + [outcome]"}}
  sum up:
    kind: llm
    agent: planner
    prompt: |-
      {% for text in outcomes %}{{ plan.steps[loop.index0] }}
      {{ text }}

      {% endfor %}From these steps, give the result of the task: {{ task }}
    into: result
edges:
  - {from: START, to: begin}
  - {from: begin, to: plan}
  - {from: plan, to: each step}
  - {from: each step, to: sum up}
  - {from: sum up, to: END}
  - {from: each step, to: execute, route: body}
  - {from: execute, to: record}
  - {from: record, to: each step}
notes:
  model:
    text: The agents start as stand-ins with fixed replies. Press Connect a model to use real ones.
    node: plan
  try:
    text: The loop runs once for each step of the plan. After a run, click this node to see each prompt and reply.
    node: execute
layout:
  START: [254, 0]
  begin: [190, 100]
  plan: [190, 230]
  each step: [190, 360]
  execute: [0, 490]
  record: [0, 620]
  sum up: [190, 750]
  END: [254, 870]
