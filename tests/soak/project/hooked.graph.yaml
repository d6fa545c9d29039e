name: Hooked
state:
  key: {type: string}
  due: {type: number}
  payments: {type: list, default: [], reducer: append}
triggers:
  order: {webhook: order, secret_env: HOOK_SECRET, key: body.key, input: {key: body.key, due: body.due}}
notify:
  - {on: [pause, completed], url: "{{ env.RECEIVER_URL }}"}
nodes:
  sign_off: {kind: approval, message: "Ship {{ key }}?"}
  later: {kind: wait, until: due}
  paid: {kind: wait, signal: payment, into: payments}
  ship: {kind: function, call: "steps.py:take_time"}
edges:
  - {from: START, to: sign_off}
  - {from: sign_off, to: later, route: approve}
  - {from: later, to: paid}
  - {from: paid, to: ship}
