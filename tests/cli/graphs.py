"""The files of the project in which the command is tested."""

STEPS = """
import atexit, os, subprocess, sys, time
from pathlib import Path

def enter(name):
    with open(Path(__file__).with_name("calls.log"), "a", encoding="utf-8") as log:
        log.write(name + "\\n")

enter("import") if os.environ.get("LOG_IMPORTS") else None

def first(state):
    enter("first")
    return {"result": "first"}

def second(state):
    enter("second")
    while state["mode"] == "hang" and not Path(__file__).with_name("go").exists():
        time.sleep(0.02)
    if state["mode"] == "fail" and not Path(__file__).with_name("go").exists():
        raise ValueError("no [bold]luck[/bold]")
    if state["mode"] == "noisy":
        print("from print")
        os.write(1, b"from the descriptor\\n")
        subprocess.run([sys.executable, "-c", "print('from a child')"])
        atexit.register(print, "from atexit")
    return {"result": state["result"] + " second"}

def ask(state, ctx):
    return {"name": ctx.ask("Who is it for?")}
"""

CHAIN = """
state:
  mode: {type: string, default: plain}
  result: {type: string}
output: result
nodes:
  first: {kind: function, call: "steps.py:first"}
  second: {kind: function, call: "steps.py:second"}
  risky: {kind: decision, condition: mode == 'pause'}
  look: {kind: approval, message: Fine?}
edges:
  - {from: START, to: first}
  - {from: first, to: second}
  - {from: second, to: risky}
  - {from: risky, to: look, route: true}
  - {from: look, to: END}
"""

TYPED = """
state:
  text: {type: string, required: true}
  count: {type: integer, default: 1}
  unit_price: {type: number, default: 0}
  gift: {type: boolean, default: false}
  tags: {type: list, default: []}
  chat: {type: messages}
  free: {}
  echo: {type: string}
output: echo
nodes:
  copy: {kind: set, values: {echo: text}}
edges:
  - {from: START, to: copy}
"""

REVIEW = """
state:
  draft: {type: string, default: A first draft}
  score: {type: integer, default: 7}
  verdict: {type: object}
  result: {type: string}
output: result
nodes:
  sign_off: {kind: approval, message: "Publish this?", show: [score], edit: [draft], into: verdict}
  publish: {kind: set, values: {result: "f'{draft} ({score})'"}}
edges:
  - {from: START, to: sign_off}
  - {from: sign_off, to: publish, route: approve}
"""

EACH = """
state:
  items: {type: list, default: [a, b]}
  done: {type: list, default: [], reducer: append}
nodes:
  each: {kind: map, over: items, as: item}
  okay: {kind: approval, message: "Take {{ item }}?"}
  take: {kind: set, values: {done: item}}
edges:
  - {from: START, to: each}
  - {from: each, to: okay, route: body}
  - {from: okay, to: take}
"""

INNER = """
state:
  depth: {type: integer, default: 1}
nodes:
  double: {kind: set, values: {depth: depth * 2}}
edges:
  - {from: START, to: double}
interrupt_before: [double]
"""

OUTER = """
state:
  total: {type: integer}
  label: {type: string}
nodes:
  inner: {kind: subgraph, graph: inner.graph.yaml, outputs: {total: depth}}
edges:
  - {from: START, to: inner}
"""

ASK = """
nodes:
  ask: {kind: function, call: "steps.py:ask"}
edges:
  - {from: START, to: ask}
"""

# Its model is called `rounds` times, for the same price each time.
PAID = """
state:
  rounds: {type: integer, default: 1}
  reply: {type: string}
output: reply
agents:
  writer: {model: scripted, replies: [Done.], price: {input: 0, output: 1000}}
nodes:
  again: {kind: loop, times: rounds}
  write: {kind: llm, agent: writer, prompt: Write., into: reply}
edges:
  - {from: START, to: again}
  - {from: again, to: write, route: body}
"""

BUILT = """
from studio import START, Channel, StateGraph

graph = StateGraph({"n": Channel(type="integer", default=0)}, output="n", interrupt_before=["double"])
graph.add_node("double", lambda state: {"n": state["n"] * 2})
graph.add_edge(START, "double")
"""

_GRAPHS = {
    "chain": CHAIN,
    "typed": TYPED,
    "review": REVIEW,
    "each": EACH,
    "inner": INNER,
    "outer": OUTER,
    "ask": ASK,
    "paid": PAID,
}
FILES = {"steps.py": STEPS, "built.py": BUILT} | {
    f"{name}.graph.yaml": f"format: 1{text}" for name, text in _GRAPHS.items()
}
