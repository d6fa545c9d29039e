format: 1
name: Error and timeout fallbacks
description: A source that is down is retried and then replaced, and one that is slow is given up on.
state:
  outage: {type: boolean, default: true, description: The first source fails}
  delay: {type: number, default: 5, description: Seconds that the second source takes}
  notes: {type: list, default: [], reducer: append}
output: notes
nodes:
  fetch prices:
    kind: function
    call: "steps.py:fetch_prices"
    retry: {attempts: 3, wait: 0.2, backoff: 2}
  use the cache:
    kind: set
    values:
      notes: "f'Cached prices, after {error.type}: {error.message}'"
  fetch reviews: {kind: function, call: "steps.py:fetch_reviews", timeout: 1}
  go without: {kind: set, values: {notes: "'No reviews: they took too long'"}}
edges:
  - {from: START, to: fetch prices}
  - {from: fetch prices, to: fetch reviews}
  - {from: fetch prices, to: use the cache, kind: error}
  - {from: use the cache, to: fetch reviews}
  - {from: fetch reviews, to: END}
  - {from: fetch reviews, to: go without, kind: timeout}
  - {from: go without, to: END}
notes:
  errors:
    text: After three failed attempts, the error edge leads here. Run with outage off to skip it.
    node: use the cache
  timeouts:
    text: After one second, the timeout edge leads here. Run with a delay of 0 to get the reviews.
    node: go without
layout:
  START: [64, 0]
  fetch prices: [0, 100]
  use the cache: [300, 200]
  fetch reviews: [0, 330]
  go without: [300, 430]
  END: [64, 560]
