# Every model here is a scripted stand-in, so the scores show how evals work, and measure no real model.
# The tickets are made up, and model-labelled. triage.eval.jsonl has the stand-ins' replies, so --offline works.
#
#   studio eval triage.eval.yaml
#   studio eval triage.eval.yaml --variant careful --against last
#   studio eval triage.eval.yaml --variant small --against careful
graph: triage.graph.yaml
cases: tickets.csv
checks:
  label: output.label == expected
  polite: {judge: reviewer, rubric: The reply is polite and promises nothing.}
  brief: {call: "checks.py:brief"}
min: {label: 0.8, polite: 1}
agents:
  reviewer:
    model: scripted
    replies_to:
      I guarantee: {verdict: fail, reason: It guarantees a fix by tomorrow.}
    replies:
      - {verdict: pass, reason: "It thanks the customer, and promises nothing."}
variants:
  # A better prompt. Its stand-in is scripted to mend three tickets, and to break one.
  careful:
    nodes:
      classify:
        prompt: |
          Label this ticket as billing, bug, account or feature.
          Go by what the customer wants done, not by the words that they use.
          {{ ticket }}
    agents:
      clerk:
        replies_to:
          crashed during checkout: {label: billing}
          error 500: {label: bug}
          pay yearly: {label: feature}
          close my account: {label: billing}
  # A cheaper model. Its stand-ins are scripted to mend one ticket, to break three, and to promise too much.
  small:
    agents:
      clerk:
        price: {input: 0.1, output: 0.4}
        replies_to:
          error 500: {label: bug}
          close my account: {label: billing}
          reset the password: {label: bug}
          many tasks at once: {label: bug}
      writer:
        price: {input: 0.1, output: 0.4}
        replies_to:
          '"bug"': >-
            Thank you very much for the report, and we are so sorry for all the trouble that this has caused you.
            Our engineers have your ticket, and I guarantee that it will be fixed by tomorrow.
