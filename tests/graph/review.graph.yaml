# An article is written, graded and signed off.
format: 1
name: Article review
state:
  topic: {type: string, required: true}
  draft: {type: string, default: ""}
  score: { type: number,  default: 0 }   # from 0 to 1
  reviews: {type: list, default: [], reducer: append}
output: draft
agents:
  writer: {model: "openai:gpt-5-mini", instructions: 'You write short, plain articles.'}

nodes:
  # The costly step.
  write:
    kind: llm
    agent: writer
    prompt: |
      Write about {{ topic }}.
      Take these reviews into account. {{ reviews }}

    into: draft
    retry: {attempts: 3, wait: 1, backoff: 2}
    timeout: 60  # seconds

  grade: {kind: function, call: "steps.py:grade"}  # no model here
  good: {kind: decision, condition: score >= 0.8}
  sign_off: {kind: approval, message: "Publish this?", show: [score], edit: [draft], into: reviews}
  publish: {kind: function, call: "steps.py:publish"}
  give_up: {kind: finish, reason: The model is unavailable}
edges:
- {from: START, to: write}
- {from: write, to: grade}
- from: write  # when all attempts fail
  to: give_up
  kind: error
- {from: grade, to: good}
# Either way
- {from: good, to: sign_off, route: true}
- {from: good, to: write, route: false}
- {from: sign_off, to: publish, route: approve}
- {from: sign_off, to: write, route: reject}
- {from: publish, to: END}
interrupt_before: []
termination: {any: [{max_steps: 20}, {text_match: DONE, channel: draft}]}
max_iterations: 25
budget: 0.50
groups:
  Drafting: [write, grade, good]
layout:            # positions only
  write: [0, 120]
  grade: [0, 240]
# The end.
