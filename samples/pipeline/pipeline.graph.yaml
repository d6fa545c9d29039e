format: 1
name: Pipeline
description: "Three agents in a row: one outlines, one writes and one edits."
state:
  task: {type: string, default: Explain backups to a new colleague.}
  result: {type: string, default: ""}
output: result
agents:
  # Stand-ins, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
  outliner:
    model: scripted
    instructions: You turn a task into an outline of three points.
    settings: {delay: 0.02}
    replies:
      - 1. What a backup is for. 2. Three copies, two kinds of storage, one elsewhere. 3. Test a restore.
  writer:
    model: scripted
    instructions: You turn an outline into one paragraph.
    settings: {delay: 0.02}
    replies:
      - A backup is basically there for the day when a disk dies. You should really keep three copies, on two kinds of storage, with one of them somewhere else. It is also very important to try restoring.
  editor:
    model: scripted
    instructions: You cut every needless word, and reply with the text alone.
    settings: {delay: 0.02}
    replies:
      - A backup is for the day a disk dies. Keep three copies, on two kinds of storage, one of them elsewhere. Then try a restore.
nodes:
  outliner: {kind: llm, agent: outliner, prompt: "{{ task }}", into: result}
  writer:
    kind: llm
    agent: writer
    prompt: |-
      The task: {{ task }}

      The work so far:
      {{ result }}
    into: result
  editor:
    kind: llm
    agent: editor
    prompt: |-
      The task: {{ task }}

      The work so far:
      {{ result }}
    into: result
edges:
  - {from: START, to: outliner}
  - {from: outliner, to: writer}
  - {from: writer, to: editor}
  - {from: editor, to: END}
notes:
  model:
    text: The agents start as stand-ins with fixed replies. Press Connect a model to use real ones.
    node: outliner
  try:
    text: Each agent rewrites the result of the one before. After a run, click each node to see its reply.
    node: editor
layout:
  START: [64, 0]
  outliner: [0, 100]
  writer: [0, 230]
  editor: [0, 360]
  END: [64, 480]
