name: Letters
state: {items: {default: []}, greeting: {default: Hello}}
nodes:
  each: {kind: map, over: items}
  ask: {kind: approval, message: "Send {{ greeting }} to {{ item }}?"}
edges:
  - {from: START, to: each}
  - {from: each, to: ask, route: body}
