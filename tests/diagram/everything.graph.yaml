# Every kind of node and every field, for the round trip through Python.
format: 1
name: Everything "quoted"
description: |
  Two lines, with a back\slash, {braces} and 数据.
  The second is long enough that it has to be split into several pieces before it fits on a line of Python.
state:
  topic: {type: string, required: true, description: What it's about}
  n: {type: integer, default: 0, reducer: add}
  tiny: {type: number, default: 1.0e-7}
  huge: {type: number, default: 1.0e+30}
  flag: {type: boolean, default: false}
  log: {type: list, default: [], reducer: append, keep: 5}
  facts: {type: object, default: {a: [1, 2.5, null, true], "b c": {}}, reducer: merge}
  chat: {type: messages}
  best: {reducer: {call: "steps.py:larger"}}
  anything: {}
  scan: {type: file}
  scans: {type: list, schema: {items: {format: file}}}
  invoice: {type: object, schema: {type: object, properties: {date: {type: string, format: date}}, required: [date]}}
  modelled: {schema: "steps.py:work"}
output: log
agents:
  writer:
    model: "openai:gpt-5-mini"
    instructions: You write short, plain articles. They fit on a wide line, though not on a narrow one.
    settings: {temperature: 0.2}
    base_url: "http://localhost:8000/v1"
    api_key_env: WRITER_KEY
    price: {input: 0.25, output: 2}
    max_tool_rounds: 3
    fallback: ["anthropic:claude-haiku-4-5", {model: "ollama:qwen3", price: {input: 0, output: 0}}]
    tools:
      - steps.py:work
      - {call: "steps.py:larger", approval: {when: new > state.n, show: [topic], edit: [new]}, timeout: 5}
      - {mcp: "python server.py", approval: true}
      - {mcp: "https://example.com/mcp", headers: {Authorization: "Bearer {{ env.KEY }}"}}
  stand in: {model: scripted, replies: [one, {score: 1}]}
triggers:
  nightly: {cron: "0 2 * * *", timezone: Europe/Paris, input: {topic: "time[:10]", n: 1}, enabled: false}
  signup: {webhook: signup, secret_env: HOOK_SECRET, key: body.id, input: {topic: body.data.topic}}
nodes:
  write:
    kind: llm
    description: Drafts it
    agent: writer
    prompt: "Write about {{ topic }}.\n\nKeep it under 200 words, say \"hello\" once, don't ramble, and end with a question for the reader to think about."
    attach: [scan, "scans[:2]"]
    context: "Facts: {{ facts }}"
    into: anything
    messages: chat
    schema: {type: object, properties: {score: {type: number}}, required: [score]}
    router: n > 1
    retry: {attempts: 5, wait: 0.5, backoff: 3}
    timeout: 60
  5" disk: {kind: function, call: "steps.py:work", retry: {}, router: {call: "steps.py:work"}}
  unfinished: {kind: function}
  count: {kind: set, values: {n: n + 1, flag: true, log: [1], best: {call: "steps.py:work"}}}
  fetch:
    kind: http
    url: "https://example.com/a/very/long/address/with/no/space/in/it/at/all/that/goes/on/and/on/past/any/line/width?q={{topic}}"
    method: POST
    headers: {Authorization: "Bearer {{ env.KEY }}"}
    query: {tag: [a, b]}
    form: {page: 2}
    body: "<a>{{ topic }}</a>"
    json: {query: "{{ topic }}", limit: 3}
    into: facts
  read: {kind: extract, file: "scans[0]", into: topic, pages: anything}
  child: {kind: subgraph, graph: parts/child.graph.yaml, inputs: {x: n}, outputs: {n: x}}
  inline:
    kind: subgraph
    shares: [n]
    graph:
      nodes: {inner: {kind: function, call: "steps.py:work"}}
      edges: [{from: START, to: inner}]
  good: {kind: decision, condition: n >= 2}
  which: {kind: switch, value: topic}
  both: {kind: parallel}
  again: {kind: loop, until: flag, times: 3, max_passes: 9}
  each: {kind: map, over: log, as: entry, locals: [anything], concurrency: 2}
  sign off: {kind: approval, message: "OK?", show: [n], edit: [topic], choices: [yes, no, 404], into: log, timeout: 3600}
  later: {kind: wait, for: 1h30m, until: topic, signal: paid, into: facts, timeout: 90}
  end: {kind: finish, reason: Done}
edges:
  - {from: START, to: write}
  - {from: write, to: 5" disk, route: default}
  - {from: write, to: end, kind: error}
  - {from: write, to: end, kind: timeout}
  - {from: 5" disk, to: count, kind: jump}
  - {from: count, to: good}
  - {from: good, to: fetch, route: true}
  - {from: good, to: which, route: false}
  - {from: which, to: both, route: 404}
  - {from: both, to: child, route: branch}
  - {from: both, to: inline, route: branch}
  - {from: both, to: again}
  - {from: again, to: each, route: body}
  - {from: each, to: sign off, route: body}
  - {from: again, to: END}
interrupt_before: [fetch]
interrupt_after: [count]
termination: {any: [{max_steps: 20}, {all: [{text_match: DONE, channel: topic}, {call: "steps.py:work"}]}]}
max_iterations: 7
budget: 0.5
notify:
  - {on: [pause, failed], url: "{{ env.SLACK_URL }}", json: {text: "{{ message }} {{ link }}"}, headers: {X-Team: docs}}
groups:
  Drafting: [write, count]
notes:
  placed: {text: "Two lines,\nand \"quotes\".", node: write, at: [300, -20.5], width: 180.5}
  beside: {text: About counting, node: count}
  empty: {}
layout:
  START: [0, 0]
  write: [-20.5, 120]
