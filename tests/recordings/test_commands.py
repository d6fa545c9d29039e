"""One graph with every kind of call, through `studio eval`, on two providers' protocols."""

import json
import shutil
from itertools import count

import pytest

from tests.agents import mcp_site
from tests.agents.dialects import Turn
from tests.agents.loopback import MODELS, Loopback, Refusal
from tests.cli.conftest import folder, studio  # noqa: F401

KEY = "sk-planted-8Hq2-value"
FILES = {
    "all.graph.yaml": """
state:
  letter: {type: file}
  messages: {type: messages, default: []}
  text: {}
  decision: {}
  n: {}
  both: {}
  summary: {}
  parts: {default: [], reducer: append}
nodes:
  read: {kind: extract, file: letter, into: text}
  tools: {kind: llm, agent: worker, prompt: "Use tools: {{ text }}", attach: [letter], messages: messages}
  review: {kind: approval, into: decision}
  chat: {kind: llm, agent: worker, prompt: "Go on: {{ decision }}", messages: messages}
  count:
    {kind: llm, agent: writer, prompt: "Count: {{ messages[-1].content }}", into: n, schema: {type: object},
     retry: {attempts: 2, wait: 0}}
  python: {kind: function, call: "steps.py:ask"}
  each: {kind: map, over: "[text, text]"}
  part: {kind: subgraph, graph: part.graph.yaml, inputs: {text: item}, outputs: {parts: part}}
  last: {kind: llm, agent: writer, prompt: "Sum up: {{ [n, both, parts] }}", into: summary}
output: summary
edges:
  - {from: START, to: read}
  - {from: read, to: tools}
  - {from: tools, to: review}
  - {from: review, to: chat}
  - {from: chat, to: count}
  - {from: count, to: python}
  - {from: python, to: each}
  - {from: each, to: part, route: body}
  - {from: each, to: last}
agents:
  writer: {model: "MODEL"}
  worker: {model: "MODEL", tools: ["steps.py:where", {mcp: "python -S shop.py"}]}
""",
    "part.graph.yaml": """
nodes: {ask: {kind: llm, agent: writer, prompt: "A part of {{ text }}", into: part}}
edges: [{from: START, to: ask}]
agents: {writer: {model: "MODEL"}}
""",
    "steps.py": """
import asyncio


def where(ctx):
    return ctx.files.save(b"here", "place.txt")


async def ask(state, ctx):
    replies = await asyncio.gather(*(ctx.agents["writer"].achat(it + state["text"]) for it in "aab"))
    return {"both": [reply.text for reply in replies]}
""",
    "all.eval.yaml": """
graph: all.graph.yaml
cases:
  - {name: a, input: {letter: a.txt}, answers: {review: approve}}
  - {name: b, input: {letter: b.txt}, answers: {review: approve}}
checks: {kind: {judge: writer, rubric: It is kind.}}
""",
    "a.txt": "Apples",
    "b.txt": "Beans",
}
CALLS = 2 * 12  # to the model


def replying():
    numbers = count(1)

    def reply(request):
        text, number = request.text, next(numbers)
        if "It is kind" in text:
            return '{"reason": "Yes", "verdict": "pass"}'
        if "Use tools" in text and "place.txt" not in text:
            return Turn(calls=[("where", {}), ("count", {})], signature=f"sign{number:04}")
        return json.dumps({"n": number}) if "Answer again" in text else f"Reply {number}, {KEY}"

    return reply


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_every_kind_of_call_is_paid_for_once_and_replays_in_a_clone(studio, folder, provider, monkeypatch):  # noqa: F811
    pytest.importorskip("mcp")
    for name, text in FILES.items():
        (folder / name).write_text(text.replace("MODEL", f"{provider}:{MODELS[provider]}"))
    shutil.copy(mcp_site.__file__, "shop.py")
    recordings = folder / "all.eval.jsonl"

    def run(*options):
        server.requests.clear()
        outcome = studio("eval", "all.eval.yaml", "--json", *options)
        assert outcome.code == 0, outcome.out + outcome.err
        assert (outcome.json["cost"] > 0) == bool(server.requests)
        return len(server.requests), [case["output"] for case in outcome.json["cases"]]

    with Loopback() as server:
        server.will(Refusal("rate", "0"), *[replying()] * 200)
        name, address = provider.upper(), server.agent(provider).base_url
        (folder / ".env").write_text(f"{name}_API_KEY={KEY}\n{name}_BASE_URL={address}")
        made, first = run()
        assert made == 1 + CALLS
        saved = recordings.read_bytes()
        assert run("--budget", "0.000001") == (0, first)
        assert recordings.read_bytes() == saved
        made, fresh = run("--fresh", "--prune")
        assert made == CALLS and fresh != first
        assert recordings.read_bytes().count(b"\n") == saved.count(b"\n")
        made, both = run("--repeat", "2")
        assert made == CALLS and set(fresh) < set(both)
    saved = recordings.read_bytes()
    assert KEY.encode() not in saved and str(folder).encode() not in saved
    shutil.copytree(folder, clone := folder.with_name("clone"), ignore=shutil.ignore_patterns(".*"))
    for file in clone.glob("*.[pyj]*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.chdir(clone)
    assert run("--offline", "--repeat", "2") == (0, both)
