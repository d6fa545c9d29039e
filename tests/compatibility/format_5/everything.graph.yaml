# Every kind of node and every field. The http node and the remote agent load, but no route leads to them.
# With a long table as input, it changes that in each way that is stored as a patch. With a file, it reads that.
# On the topic "slack water", it waits.
format: 1
name: Everything
description: Written by the first release that had waits, triggers, notifications and named tokens.
state:
  topic: {type: string, required: true, description: What it is about}
  n: {type: integer, default: 0, reducer: add}
  ratio: {type: number, default: 0.5}
  flag: {type: boolean, default: false}
  log: {type: list, default: [], reducer: append, keep: 50}
  words: {type: list, default: [], reducer: extend}
  facts: {type: object, default: {a: {b: 1}}, reducer: merge}
  chat: {type: messages, keep: 4, default: [{role: system, content: Be kind.}]}
  best: {default: 0, reducer: {call: "steps.py:larger"}}
  essay: {type: string, default: ""}
  score: {}
  scratch: {}
  table: {type: object, default: {}}
  merged: {type: object, default: {}, reducer: merge}
  overlaid: {default: {}, reducer: {call: "steps.py:overlay"}}
  verdicts: {type: list, default: [], reducer: append}
  scan: {type: file}
  annexes: {type: list, default: [], schema: {items: {format: file}}}
  text: {type: string}
  pages: {type: list}
  bill:
    type: object
    schema: {type: object, properties: {day: {type: string, format: date}, total: {type: number}}, required: [total]}
  talk: {type: messages}
  receipts: {type: list, default: [], reducer: append}
output: essay
triggers:
  leap day: {cron: "0 2 29 2 *", timezone: Europe/Paris, input: {topic: "time[:10]"}, enabled: true}
  asked: {webhook: asked, secret_env: FIXTURE_SECRET, key: body.id, input: {topic: body.topic}}
notify:
  - {on: [failed], url: "{{ env.FIXTURE_URL }}", headers: {Thread: "{{ thread_id }}"}, json: {text: "{{ message }}"}}
agents:
  writer:
    model: scripted
    instructions: You write short articles.
    settings: {delay: 0}
    price: {input: 2, output: 8}
    max_tool_rounds: 3
    tools:
      - steps.py:look_up
      - {call: "steps.py:refund", timeout: 600, approval: {when: order > 1, show: [topic], edit: [order]}}
    replies:
      - tool_calls: [{name: look_up, arguments: {word: tide}}]
      - tool_calls: [{name: refund, arguments: {order: 7}}, {name: refund, arguments: {order: 8}}]
      - Tides come from the Moon. 潮
  judge: {model: scripted, replies: [{score: 9}]}
  clerk: {model: scripted, replies_to: {bill.pdf: {day: "2026-11-04", total: 12.5}}}
  remote:
    model: "openai:gpt-5.4-mini"
    base_url: "http://models.invalid/v1"
    api_key_env: REMOTE_KEY
    fallback: ["anthropic:claude-haiku-4-5", {model: "ollama:qwen3", base_url: "http://local.invalid"}]
    tools: [{mcp: python server.py, approval: true}, {mcp: "http://tools.invalid", headers: {Key: "{{ env.KEY }}"}}]
nodes:
  prepare:
    kind: set
    description: Writes through each reducer
    values: {n: 1, flag: true, ratio: ratio / 2, words: topic.split(), facts: {a: {c: 2}}, best: {call: "steps.py:size"}}
    router: "'patient' if topic == 'slack water' else 'long' if table else 'document' if scan else 'offline' if flag else 'online'"
  later: {kind: wait, for: 5000w}
  paid: {kind: wait, signal: payment, into: receipts, timeout: 5000w}
  past: {kind: wait, until: "'2020-01-01T00:00:00Z'"}
  spread: {kind: set, values: {merged: table.small, overlaid: table.small}}
  revise: {kind: function, call: "steps.py:revise"}
  each row: {kind: map, over: table.rows, as: row}
  measure:
    kind: subgraph
    graph:
      state: {whole: {}, size: {}}
      nodes: {count: {kind: set, values: {size: len(whole.cells)}}}
      edges: [{from: START, to: count}]
    inputs: {whole: row}
    outputs: {n: size}
  check table: {kind: approval, message: "Is the table right?", edit: [table]}
  read: {kind: extract, file: scan, into: text, pages: pages}
  fill: {kind: llm, agent: clerk, prompt: Read this., attach: [scan, annexes], messages: talk, into: bill}
  check bill: {kind: approval, message: "Is the bill right?", show: [scan], edit: [bill]}
  fetch:
    kind: http
    method: POST
    url: "http://shop.invalid/?q={{ topic | urlencode }}"
    headers: {Authorization: "Bearer {{ env.SHOP_TOKEN }}"}
    query: {n: "{{ n }}"}
    json: {words: "{{ words }}"}
    into: scratch
  ask remote: {kind: llm, agent: remote, prompt: Hello, into: scratch}
  write: {kind: llm, agent: writer, prompt: "Write about {{ topic }}.", messages: chat, into: essay}
  grade:
    kind: llm
    agent: judge
    prompt: "Grade {{ essay }}"
    context: "It is about {{ topic }}."
    schema: {type: object, properties: {score: {type: number}}, required: [score]}
    into: score
  good: {kind: decision, condition: score.score > 5}
  both: {kind: parallel}
  flaky: {kind: function, call: "steps.py:flaky", retry: {attempts: 2, wait: 0, backoff: 1}, timeout: 600}
  broken: {kind: function, call: "steps.py:broken"}
  handle: {kind: set, values: {log: "f'{error.node}: {error.type}'"}}
  again: {kind: loop, until: n >= 3, times: 5, max_passes: 9}
  grow: {kind: function, call: "steps.py:grow"}
  each: {kind: map, over: words, as: word, locals: [scratch], concurrency: 2}
  keep: {kind: approval, message: "Keep {{ word }}?", choices: [keep, drop]}
  kept: {kind: set, values: {scratch: word, log: word.upper()}}
  part: {kind: subgraph, graph: part.graph.yaml, inputs: {subject: topic}, outputs: {log: title}, shares: [n, words]}
  inline:
    kind: subgraph
    graph:
      nodes: {inner: {kind: set, values: {x: 40 + 2}}}
      edges: [{from: START, to: inner}]
    outputs: {best: x}
  deliver: {kind: function, call: "steps.py:deliver"}
  sign off:
    kind: approval
    message: "Publish {{ topic }}?"
    show: [score]
    edit: [essay]
    into: verdicts
    timeout: 3000000000
  which: {kind: switch, value: "verdicts[-1].choice"}
  done: {kind: finish, reason: Published}
edges:
  - {from: START, to: prepare}
  - {from: prepare, to: fetch, route: online}
  - {from: fetch, to: ask remote}
  - {from: prepare, to: later, route: patient}
  - {from: later, to: paid}
  - {from: paid, to: past}
  - {from: past, to: write}
  - {from: prepare, to: spread, route: long}
  - {from: spread, to: revise}
  - {from: revise, to: each row}
  - {from: each row, to: measure, route: body}
  - {from: each row, to: check table}
  - {from: check table, to: write, route: approve}
  - {from: prepare, to: read, route: document}
  - {from: read, to: fill}
  - {from: fill, to: check bill}
  - {from: check bill, to: write, route: approve}
  - {from: prepare, to: write, route: default}
  - {from: write, to: grade}
  - {from: grade, to: good}
  - {from: good, to: both, route: true}
  - {from: good, to: END, route: false}
  - {from: both, to: flaky, route: branch}
  - {from: both, to: broken, route: branch}
  - {from: broken, to: handle, kind: error}
  - {from: both, to: again}
  - {from: again, to: grow, route: body}
  - {from: again, to: each}
  - {from: each, to: keep, route: body}
  - {from: keep, to: kept, route: keep}
  - {from: keep, to: END, route: drop}
  - {from: each, to: part}
  - {from: part, to: inline}
  - {from: inline, to: deliver}
  - {from: deliver, to: sign off, kind: jump}
  - {from: sign off, to: which, route: approve}
  - {from: sign off, to: END, kind: timeout}
  - {from: which, to: done, route: approve}
  - {from: which, to: FINISH, route: default}
interrupt_before: [grade]
interrupt_after: [inline]
termination: {any: [{max_steps: 200}, {all: [{text_match: DONE, channel: essay}, {call: "steps.py:size"}]}]}
max_iterations: 10
budget: 1
groups:
  Drafting: [write, grade]
notes:
  why: {text: "The first draft.\nIt may call tools.", node: write, at: [300, 240], width: 180}
layout:
  START: [0, 0]
  prepare: [-60, 120]
