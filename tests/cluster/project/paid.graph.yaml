state: {amount: {type: number}, late: {type: boolean}}
nodes:
  paid: {kind: wait, signal: payment, into: amount}
  shipped: {kind: wait, signal: shipment, timeout: 1s}
  late: {kind: set, values: {late: true}}
edges:
  - {from: START, to: paid}
  - {from: paid, to: shipped}
  - {from: shipped, to: late, kind: timeout}
