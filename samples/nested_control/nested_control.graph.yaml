format: 1
name: Nested branch, parallel and loop
description: Follows a number's Collatz sequence down to 1. A loop holds a decision, and then two branches at once.
state:
  n: {type: integer, default: 6, description: A whole number above 0}
  trail: {type: list, default: [], reducer: append}
  peak: {type: integer, default: 0}
  summary: {type: string}
output: summary
nodes:
  until 1: {kind: loop, until: n <= 1}
  even: {kind: decision, condition: n % 2 == 0}
  halve: {kind: set, values: {n: n // 2}}
  triple: {kind: set, values: {n: 3 * n + 1}}
  take notes: {kind: parallel}
  note the trail: {kind: set, values: {trail: n}}
  note the peak: {kind: set, values: {peak: "max(peak, n)"}}
  sum up: {kind: set, values: {summary: "f'{len(trail)} steps, reaching {peak}'"}}
edges:
  - {from: START, to: until 1}
  - {from: until 1, to: even, route: body}
  - {from: even, to: halve, route: true}
  - {from: even, to: triple, route: false}
  - {from: even, to: take notes}
  - {from: take notes, to: note the trail, route: branch}
  - {from: take notes, to: note the peak, route: branch}
  - {from: until 1, to: sum up}
  - {from: sum up, to: END}
notes:
  try:
    text: The body repeats until n is 1. Try 7 as n, and step through the run.
    node: until 1
  about:
    text: This runs after either route of the decision, and starts both branches at once.
    node: take notes
layout:
  START: [514, 0]
  until 1: [450, 100]
  even: [240, 250]
  halve: [0, 400]
  triple: [240, 400]
  take notes: [480, 400]
  note the trail: [360, 550]
  note the peak: [600, 550]
  sum up: [720, 250]
  END: [784, 410]
