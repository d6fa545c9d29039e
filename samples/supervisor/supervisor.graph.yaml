format: 1
name: Supervisor
description: A manager hands the task from worker to worker, until it decides that the task is done.
state:
  task: {type: string, default: Explain tides to a child.}
  conversation: {type: messages, default: []}
  decision: {type: object}
  result: {type: string, default: ""}
output: result
agents:
  # Stand-ins, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
  manager:
    model: scripted
    instructions: |-
      You get short, correct texts written.

      You manage these workers:
      - researcher: You list facts, briefly.
      - writer: You write simply, from the facts given.
      Set `next` to the one who should act, and `message` to their assignment. Once the task is done, set `next` to "finish" and `message` to the full result.
    settings: {delay: 0.02}
    replies:
      - {next: researcher, message: List the main facts about how tides arise.}
      - {next: writer, message: Turn those facts into two sentences for a child.}
      - next: finish
        message: The Moon pulls on the sea and heaps it up. As the Earth turns, most beaches pass through two heaps a day.
  researcher:
    model: scripted
    instructions: You list facts, briefly.
    settings: {delay: 0.02}
    replies:
      - The Moon's gravity raises two bulges of water. The Earth turns through both, so most coasts have two high tides a day.
  writer:
    model: scripted
    instructions: You write simply, from the facts given.
    settings: {delay: 0.02}
    replies:
      - The Moon pulls on the sea and heaps it up. As the Earth turns, most beaches pass through two heaps a day.
nodes:
  brief: {kind: set, values: {conversation: "[{'role': 'user', 'content': task}]"}}
  manager:
    kind: llm
    agent: manager
    into: decision
    messages: conversation
    schema:
      type: object
      properties:
        next: {type: string, enum: [researcher, writer, finish]}
        message: {type: string}
      required: [next, message]
      additionalProperties: false
    router: decision.next
  researcher: {kind: llm, agent: researcher, messages: conversation}
  writer: {kind: llm, agent: writer, messages: conversation}
  report: {kind: set, values: {result: decision.message}}
edges:
  - {from: START, to: brief}
  - {from: brief, to: manager}
  - {from: manager, to: researcher, route: researcher}
  - {from: researcher, to: manager}
  - {from: manager, to: writer, route: writer}
  - {from: writer, to: manager}
  - {from: manager, to: report, route: finish}
  - {from: report, to: END}
max_iterations: 10
notes:
  about:
    text: The next field of the manager's reply picks the route. After a run, click the manager to see each choice.
    node: manager
  model:
    text: The agents start as stand-ins with fixed replies. Press Connect a model to use real ones.
    node: writer
layout:
  START: [324, 0]
  brief: [260, 100]
  manager: [260, 230]
  researcher: [0, 360]
  writer: [520, 360]
  report: [260, 360]
  END: [324, 480]
