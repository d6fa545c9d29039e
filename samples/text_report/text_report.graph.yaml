format: 1
name: Report on a text
description: Measures the length, readability and repeated phrases of your text or Markdown file, and saves a report once you approve it.
state:
  path:
    type: string
    default: example.md
    description: A text or Markdown file. A relative path starts from the project folder, or from the terminal's.
  target:
    type: number
    default: 60
    description: The reading ease to reach. 60 is plain English, and 30 is very hard.
  save_as:
    type: string
    default: ""
    description: Where the report goes. By default, beside the file.
  text: {type: object}
  length: {type: object}
  readability: {type: object}
  repeats: {type: list, default: []}
  hard_sentences: {type: list, default: []}
  report: {type: string, default: ""}
  saved: {type: string, default: ""}
output: saved
nodes:
  read: {kind: function, call: "steps.py:read"}
  count: {kind: function, call: "steps.py:count"}
  score: {kind: function, call: "steps.py:score"}
  find_repeats: {kind: function, call: "steps.py:find_repeats"}
  too_hard: {kind: decision, condition: readability != None and readability.ease < target}
  find_hardest: {kind: function, call: "steps.py:find_hardest"}
  draft: {kind: function, call: "steps.py:draft"}
  sign_off: {kind: approval, message: "Save this report?", edit: [report, save_as]}
  save: {kind: function, call: "steps.py:save"}
  discard: {kind: finish, reason: The report was not saved}
edges:
  - {from: START, to: read}
  - {from: read, to: count}
  - {from: read, to: score}
  - {from: read, to: find_repeats}
  - {from: count, to: too_hard}
  - {from: score, to: too_hard}
  - {from: find_repeats, to: too_hard}
  - {from: too_hard, to: find_hardest, route: true}
  - {from: too_hard, to: draft, route: false}
  - {from: find_hardest, to: draft}
  - {from: draft, to: sign_off}
  - {from: sign_off, to: save, route: approve}
  - {from: sign_off, to: discard, route: reject}
  - {from: save, to: END}
groups:
  Measure: [count, score, find_repeats]
notes:
  try:
    text: No model is needed. Set the path input to a text or Markdown file of your own.
    node: read
  about:
    text: Waits for all three measures, which run at once.
    node: too_hard
  approval:
    text: Nothing is saved until you approve. You can edit the report first.
    node: sign_off
