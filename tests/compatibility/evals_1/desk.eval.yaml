graph: desk.graph.yaml
cases:
  - tickets.csv
  - {name: unanswered, input: {ticket: Hello?}, expected: shipped}
  - {row: late, expected: shipped}
checks:
  mentions: expected in output
  short: {call: "steps.py:short"}
  polite: {judge: reviewer, rubric: The reply is polite.}
min: {mentions: 0.3}
agents:
  reviewer: {model: "openai:gpt-5.4-mini"}
variants:
  warm: {agents: {helper: {instructions: Be warm.}}}
