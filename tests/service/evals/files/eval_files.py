"""A small project for the tests of eval files, written in the working directory."""

from pathlib import Path
from textwrap import dedent

GRAPH = """\
state:
  ticket: {type: string, required: true}
  urgency: {type: integer}
  scan: {type: file}
  extra: {}
  sorted:
    schema:
      type: object
      properties: {label: {type: string}, count: {type: number}, urgent: {type: boolean}}
output: sorted
agents:
  clerk: {model: scripted, instructions: Sort it., replies: [{label: bug, count: 2, urgent: false}]}
nodes:
  sort: {kind: llm, agent: clerk, prompt: "{{ ticket }}", into: sorted}
  review: {kind: approval}
  inner: {kind: subgraph, graph: inner.graph.yaml}
edges:
  - {from: START, to: sort}
  - {from: sort, to: review}
  - {from: review, to: inner, route: approve}
  - {from: review, to: sort, route: reject}
"""
INNER = """\
agents: {helper: {model: scripted}}
nodes: {sign: {kind: approval}}
edges: [{from: START, to: sign}, {from: sign, to: END, route: approve}, {from: sign, to: END, route: reject}]
"""


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dedent(text).encode() if isinstance(text, str) else text)
    return path


def write_project():
    write("g.graph.yaml", GRAPH)
    write("inner.graph.yaml", INNER)
    write("checks.py", "def overlap(output):\n    return 1\n")
    write("rows.csv", "name,ticket,expected\nfirst,Charged twice,billing\nsecond,It crashed,bug\n")
    write("scans/a.txt", "Hello")
