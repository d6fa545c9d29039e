format: 1
name: Article review
description: A writer drafts until a grading function is content, and then a person signs the article off.
state:
  topic: {type: string, default: why bread rises}
  draft: {type: string, default: ""}
  score: {type: number, default: 0}
  reviews: {type: list, default: [], reducer: append}
  article: {type: string, default: ""}
output: article
agents:
  writer:
    # A stand-in, so that this runs offline. For a real model, write for example: "openai:gpt-5.4-mini"
    model: scripted
    instructions: You write short, plain articles of two or three paragraphs.
    settings: {delay: 0.02}
    replies:
      - Bread rises because of yeast.
      - >-
        Bread rises because yeast feeds on the sugars in flour and gives off carbon dioxide. Kneading builds a
        stretchy net of gluten, which traps the gas in thousands of small bubbles.


        In the oven the bubbles swell one last time. Then the heat kills the yeast and sets the starch, and the
        loaf keeps its shape. A slow, cool rise gives more flavour than a quick, warm one.
nodes:
  write:
    kind: llm
    agent: writer
    prompt: Write about {{ topic }}. Take these reviews into account. {{ reviews }}
    into: draft
    retry: {attempts: 3, wait: 1, backoff: 2}
    timeout: 60
  grade: {kind: function, call: "steps.py:grade"}
  good: {kind: decision, condition: score >= 0.8}
  sign_off: {kind: approval, message: "Publish this?", show: [score], edit: [draft], into: reviews}
  publish: {kind: function, call: "steps.py:publish"}
  give_up: {kind: finish, reason: The model is unavailable}
edges:
  - {from: START, to: write}
  - {from: write, to: grade}
  - {from: write, to: give_up, kind: error}
  - {from: grade, to: good}
  - {from: good, to: sign_off, route: true}
  - {from: good, to: write, route: false}
  - {from: sign_off, to: publish, route: approve}
  - {from: sign_off, to: write, route: reject}
  - {from: publish, to: END}
budget: 0.50
groups:
  Drafting: [write, grade, good]
notes:
  model:
    text: The writer starts as a stand-in with fixed replies. Press Connect a model to use a real one.
    node: write
  loop:
    text: A low score sends the draft back, with the review that says what to mend.
    node: good
  try:
    text: The run waits here for you. Try rejecting the draft, or editing it before you approve.
    node: sign_off
layout:
  START: [64, 0]
  write: [0, 100]
  grade: [0, 230]
  good: [0, 360]
  sign_off: [0, 490]
  publish: [0, 620]
  give_up: [320, 100]
  END: [64, 740]
