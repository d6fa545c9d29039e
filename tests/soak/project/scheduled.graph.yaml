name: Scheduled
state:
  time: {type: string}
triggers:
  often: {cron: "*/4 * * * * *", input: {time: time}}
notify:
  - {on: completed, url: "{{ env.RECEIVER_URL }}"}
nodes:
  briefly: {kind: wait, for: 0.5}
  report: {kind: function, call: "steps.py:take_time"}
edges:
  - {from: START, to: briefly}
  - {from: briefly, to: report}
