"""Pinned outputs: what a run makes of them, who uses them, and how they follow their graph."""

import asyncio
import json
import subprocess
import sys
from textwrap import dedent

import httpx2
import pytest

from studio import Store, load
from studio.engine.pins import NodeOutput
from studio.errors import InputError
from studio.graph import edits
from studio.graph.files.graph_file import read_graph
from studio.runtime import driving
from studio.runtime.inputs import Options
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.threads import Threads
from studio.service.pins.outputs import output_at
from studio.service.pins.sheet import Home
from studio.service.studio import Studio
from studio.service.worker_loop import finish
from studio.store import files
from studio.store.lifecycle import Assignment
from tests.live_server import Server, until

pytestmark = pytest.mark.anyio

G = "g.graph.yaml"
STEPS = """
from studio import Command
from helpers import shout

def work(state, ctx):
    return {"log": shout(ctx.node)}

def jump(state):
    return Command("last", {"log": "jumped"})

def other(state):
    return None
"""
LOG = "log: {type: list, default: [], reducer: append}"
WORK = "{kind: function, call: 'steps.py:work'}"
PAUSING = f"""
    state: {{{LOG}}}
    nodes:
      ask: {{kind: approval}}
      it: {WORK}
    edges: [{{from: START, to: ask}}, {{from: ask, to: it}}]
"""
PINNED = NodeOutput({"log": "pinned"})


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Desk:
    """A project's editor, whose runs are driven in this process."""

    def __init__(self, folder, db=None):
        self.folder, self.studio = folder, Studio(folder, db=db)
        self.threads, self.path = Threads(self.studio.database), G
        self.write("steps.py", STEPS)
        self.write("helpers.py", "def shout(text):\n    return text.upper()\n")

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text), encoding="utf-8")

    @property
    def graph(self):
        return read_graph(self.folder / self.path)

    def home(self, *within):
        home = Home.of(self.path, self.graph, self.folder)
        for name in within:
            home = home.inner(name, self.folder)
        return home

    async def sheet(self):
        await self.studio.flush()
        return await self.studio.pins.sheet(self.home())

    async def pin(self, address, output):
        *within, node = address.split("/")
        await self.studio.pins.pin(self.home(*within), node, output)

    async def pin_from(self, thread, node):
        step = next(each.step for each in self.threads.history(thread) if each.node == node)
        await self.pin(node, output_at(self.studio.database, thread, step, self.graph, node))

    async def options(self):
        return Options(pins=(await self.sheet()).for_a_run())

    async def run(self, given=None, **how):
        options = await self.options()
        return await self.drive(self.threads.start(self.graph, given, options=options, **how))

    async def drive(self, thread):
        loader = PlanLoader(self.studio.database)
        await asyncio.to_thread(lambda: finish(driving.take(loader, thread, uses_pins=True), None))
        return self.threads.get(thread)

    def pinned(self, thread):
        return [step.node for step in self.threads.history(thread) if step.pinned]

    async def edit(self, edit):
        document = await self.studio.documents.open(self.path)
        document.apply(edit)
        await document.flush()
        return document

    def command(self, *words):
        line = [sys.executable, "-m", "studio", *words]
        return subprocess.run(line, cwd=self.folder, capture_output=True, text=True, check=False).stdout


@pytest.fixture
async def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    await desk.studio.documents.close()
    await desk.studio.pins.flush()


@pytest.mark.parametrize("state", ["", "state: {talk: {type: messages}, said: {type: string}}"])
async def test_a_pinned_reply_joins_another_conversation_with_no_key(desk, state, monkeypatch):
    text = f"""
        {state}
        agents: {{a: {{model: scripted, replies: [Hello]}}}}
        nodes: {{it: {{kind: llm, agent: a, messages: talk, into: said}}}}
        edges: [{{from: START, to: it}}]
    """
    desk.write(G, text)
    await desk.pin_from((await desk.run({"talk": [{"role": "user", "content": "one"}]})).thread_id, "it")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    desk.write(G, text.replace("scripted, replies: [Hello]", "'openai:m', base_url: 'http://127.0.0.1:1'"))

    run = await desk.run({"talk": [{"role": "user", "content": "two"}]})

    assert [message["content"] for message in run.state["talk"]] == ["two", "Hello"]
    assert (run.state["said"], desk.pinned(run.thread_id)) == ("Hello", ["it"])
    assert (await desk.sheet()).pins[0].changed == ("agent",)


async def test_a_pin_keeps_a_jump_and_a_router_reads_the_pinned_values(desk):
    text = f"""
        state: {{{LOG}}}
        nodes:
          it: {{kind: function, call: 'steps.py:jump'}}
          passed: {WORK}
          last: {{kind: function, call: 'steps.py:work', router: 'log[-1]'}}
          left: {WORK}
        edges:
          - {{from: START, to: it}}
          - {{from: it, to: passed}}
          - {{from: it, to: last}}
          - {{from: last, to: END, route: LAST}}
          - {{from: last, to: left, route: pinned}}
    """
    desk.write(G, text)
    await desk.pin_from((await desk.run()).thread_id, "it")
    await desk.pin("last", PINNED)
    await desk.edit(edits.RenameNode("last", "end"))

    run = await desk.run({"log": ["given"]})

    assert run.state["log"] == ["given", "jumped", "pinned", "LEFT"]
    assert desk.pinned(run.thread_id) == ["it", "end"]


async def test_subgraphs_and_the_nodes_in_them_and_in_maps(desk):
    desk.write(
        "inner.graph.yaml",
        f"""
        state: {{{LOG}}}
        nodes: {{a: {WORK}, b: {WORK}}}
        edges: [{{from: START, to: a}}, {{from: a, to: b}}]
        """,
    )
    text = f"""
        state: {{{LOG}}}
        nodes:
          call: {{kind: subgraph, graph: inner.graph.yaml, shares: [log]}}
          each: {{kind: map, over: '[1, 2]'}}
          inline:
            kind: subgraph
            shares: [log]
            graph: {{state: {{{LOG}}}, nodes: {{c: {WORK}}}, edges: [{{from: START, to: c}}]}}
        edges: [{{from: START, to: call}}, {{from: call, to: each}}, {{from: each, to: inline, route: body}}]
    """
    desk.write(G, text)
    await desk.pin("call/b", PINNED)
    await desk.pin("inline/c", NodeOutput({"log": "c"}))
    await desk.edit(edits.RenameNode("inline", "item"))
    first = await desk.run()
    assert first.state["log"] == ["A", "pinned", "c", "c"]

    await desk.pin_from(first.thread_id, "call")
    run = await desk.run({"log": ["given"]})

    assert run.state["log"] == ["given", "A", "pinned", "c", "c"]
    assert desk.pinned(run.thread_id) == ["call", "c", "c"]
    assert "a" not in [step.node for step in desk.threads.history(run.thread_id)]
    with pytest.raises(InputError, match="only steers the run"):
        await desk.pin("each", NodeOutput())


async def test_a_pin_that_no_longer_fits_fails_past_any_handler_and_can_be_mended(desk):
    text = f"""
        state: {{{LOG}, n: {{type: any}}}}
        nodes: {{it: {WORK}, handler: {WORK}}}
        edges: [{{from: START, to: it}}, {{from: it, to: handler, kind: error}}]
    """
    desk.write(G, text)
    await desk.pin("it", NodeOutput({"n": "text"}))
    await desk.edit(edits.SetChannel("n", {"type": "number"}))
    assert "write a number" in (await desk.sheet()).pins[0].misfit

    run = await desk.run()

    assert run.status == "failed"
    assert run.reason.startswith('The pinned output of "it" no longer fits, so edit or unpin it.')
    await desk.pin("it", NodeOutput({"n": 1}))
    desk.threads.resume(run.thread_id, options=await desk.options())
    assert (await desk.drive(run.thread_id)).state == {"log": [], "n": 1}


@pytest.mark.parametrize(
    ("node", "output", "why"),
    [
        ("it", NodeOutput({"lgo": 1}), '"lgo", which is not a channel. Did you mean "log"'),
        ("it", NodeOutput(goto=["nowhere"]), '"nowhere", which is not a node'),
        ("it", NodeOutput({"log": ["Bearer hunter2-hunter2"]}), "the value of SHOP_KEY"),
        ("ask", NodeOutput(), "asks a person"),
    ],
)
async def test_what_cannot_be_pinned_is_refused_and_the_earlier_pin_stays(desk, node, output, why):
    desk.write(G, PAUSING)
    desk.write(".env", "SHOP_KEY=hunter2-hunter2")
    await desk.pin("it", PINNED)
    with pytest.raises(InputError, match=why):
        await desk.pin(node, output)
    assert [pin.output for pin in (await desk.sheet()).pins] == [PINNED]


async def test_changed_since_is_about_what_the_node_runs(desk):
    async def changed():
        return (await desk.sheet()).pins[0].changed

    desk.write(G, PAUSING)
    await desk.pin("it", PINNED)
    desk.write("steps.py", STEPS.replace("return None", "return {}  # another function"))
    await desk.edit(edits.UpdateNode("it", {"description": "Words"}))
    assert await changed() == ()
    desk.write("helpers.py", "def shout(text):\n    return text.upper() + '!'\n")
    assert await changed() == ("Python",)
    await desk.edit(edits.UpdateNode("it", {"timeout": 5}))
    assert await changed() == ("settings", "Python")
    await desk.pin("it", PINNED)
    assert await changed() == ()


async def test_python_outside_the_project_is_not_read(tmp_path):
    desk = Desk(tmp_path / "project")
    desk.write(G, PAUSING)
    (desk.folder / "helpers.py").rename(outside := tmp_path / "helpers.py")
    (desk.folder / "helpers.py").symlink_to(outside)
    home = Home.of(G, (await desk.studio.documents.open(G)).graph, desk.folder)
    await desk.studio.pins.pin(home, "it", PINNED)
    outside.write_text("def shout(text):\n    return text\n")
    assert (await desk.studio.pins.sheet(home)).pins[0].changed == ()
    await desk.studio.documents.close()


async def test_pins_follow_renames_deletions_and_their_undoing(desk):
    async def in_use():
        return [(*pin.addresses, pin.output.updates, pin.changed) for pin in (await desk.sheet()).in_use]

    text = """
        state: {n: {type: number}}
        agents: {a: {model: scripted}}
        nodes: {it: {kind: llm, agent: a, prompt: '{{ n }}', into: n}}
        edges: [{from: START, to: it}]
    """
    desk.write(G, text)
    await desk.pin("it", NodeOutput({"n": 1}))
    for edit in (edits.RenameNode("it", "x"), edits.RenameChannel("n", "m"), edits.RenameAgent("a", "b")):
        document = await desk.edit(edit)
    desk.path = await desk.studio.documents.rename(G, "New")
    assert await in_use() == [(("x",), {"m": 1}, ())]

    await desk.edit(edits.Remove(["x"]))
    await desk.edit(edits.AddNode("x", "set"))
    assert await in_use() == []
    assert [pin.unused for pin in (await desk.sheet()).pins] == ["Its node was deleted."]
    for _ in range(5):
        document.undo()
    await document.flush()
    assert await in_use() == [(("it",), {"n": 1}, ())]

    token = await desk.studio.documents.delete(desk.path)
    desk.write(desk.path, text)
    assert await in_use() == []
    desk.path = await desk.studio.documents.restore(token)
    assert await in_use() == [(("it",), {"n": 1}, ())]


async def test_a_file_stays_for_its_pin_and_for_a_run_that_has_yet_to_use_it(desk):
    def is_kept():
        files.sweep(desk.studio.database)
        return desk.studio.files.size_of(file["sha256"]) is not None

    desk.write(G, PAUSING.replace(LOG, "doc: {type: file}"))
    desk.write("note.txt", "text")
    first = await desk.run({"doc": desk.folder / "note.txt"})
    await desk.pin("it", NodeOutput({"doc": (file := first.state["doc"])}))
    desk.threads.delete(first.thread_id)
    assert is_kept()
    second = await desk.run()
    await desk.studio.pins.unpin([pin.id for pin in (await desk.sheet()).pins])
    assert is_kept()
    desk.threads.delete(second.thread_id)
    assert not is_kept()
    with pytest.raises(InputError, match="is not in this store"):
        await desk.pin("it", NodeOutput({"doc": file}))


async def test_a_graph_that_is_deleted_for_good_takes_its_pins_and_their_files(desk):
    desk.write(G, PAUSING.replace(LOG, "doc: {type: file}"))
    desk.write("note.txt", "text")
    run = await desk.run({"doc": desk.folder / "note.txt"})
    await desk.pin("it", NodeOutput({"doc": run.state["doc"]}))
    desk.threads.delete(run.thread_id)
    await desk.studio.documents.delete_for_good(await desk.studio.documents.delete(G))
    files.sweep(desk.studio.database)
    assert desk.studio.files.size_of(run.state["doc"]["sha256"]) is None


async def test_projects_that_share_a_store_have_pins_of_their_own(tmp_path):
    ours, theirs = (Desk(tmp_path / name, str(tmp_path / "shared.db")) for name in "ab")
    for each in (ours, theirs):
        each.write(G, PAUSING)
    await ours.pin("it", PINNED)
    assert [len((await each.sheet()).pins) for each in (ours, theirs)] == [1, 0]


async def test_commands_and_python_use_no_pin_even_in_the_editors_threads(desk):
    desk.write(G, PAUSING)
    await desk.pin("it", PINNED)
    ours, by_command, by_python = [(await desk.run()).thread_id for _ in range(3)]
    desk.threads.answer(ours, "approve", pins=(await desk.options()).pins)
    assert (await desk.drive(ours)).state["log"] == ["pinned"]
    assert "it, pinned" in desk.command("show", ours)

    def in_python():
        runner = load(desk.folder / G).compile(checkpointer=Store(desk.studio.database.target))
        runner.answer(by_python, "approve")
        return runner.invoke(None, thread_id=by_python)

    desk.command("resume", by_command, "--choice", "approve")
    await asyncio.to_thread(in_python)
    desk.command("fork", ours, "--at", "1", "--thread", "forked")
    desk.command("resume", "forked")
    for thread in (by_command, by_python, "forked"):
        assert desk.threads.get(thread).state["log"] == ["IT"], thread

    desk.write(G, PAUSING.replace("      ask: {kind: approval}\n", "").replace("ask}, {from: ask, to: ", ""))
    desk.write("rows.jsonl", '{"log": []}\n')
    assert json.loads(desk.command("run", G, "--json"))["state"]["log"] == ["IT"]
    desk.command("batch", G, "rows.jsonl", "--out", "out.jsonl")
    assert '"IT"' in (desk.folder / "out.jsonl").read_text()
    desk.write("g.eval.yaml", f"{{graph: {G}, cases: rows.jsonl, checks: {{ran: \"state.log == ['IT']\"}}}}")
    assert json.loads(desk.command("eval", "g.eval.yaml", "--json"))["checks"] == {"ran": 1}


@pytest.mark.parametrize(
    "options", [Options(batch="b"), Options(trial={"node": ["it"], "error": None, "on": "", "visit": None})]
)
async def test_a_row_or_a_try_uses_no_pin_even_if_the_editor_answers_it(desk, options):
    desk.write(G, PAUSING)
    await desk.pin("it", PINNED)
    thread = (await desk.drive(desk.threads.start(desk.graph, options=options))).thread_id
    desk.threads.answer(thread, "approve", pins=(await desk.options()).pins)
    assert (await desk.drive(thread)).state["log"] == ["IT"]


async def test_a_queued_turn_uses_pins_only_if_the_editor_sent_it(desk):
    desk.write(G, PAUSING.replace("      ask: {kind: approval}\n", "").replace("ask}, {from: ask, to: ", ""))
    await desk.pin("it", PINNED)
    thread = desk.threads.start(desk.graph, options=(options := await desk.options()))
    desk.threads.start(desk.graph, {"log": "chat"}, thread_id=thread, if_unfinished="queue", options=options)
    desk.threads.start(desk.graph, {"log": "api"}, thread_id=thread, if_unfinished="queue")
    assert (await desk.drive(thread)).state["log"] == ["pinned", "chat", "pinned", "api", "IT"]


@pytest.mark.parametrize("unattended", [False, True])
async def test_the_api_and_serve_use_no_pin(desk, unattended):
    def post(path, **body):
        reply = httpx2.post(f"{server.url}/api/{path}", json=body, headers=server.headers, trust_env=False)
        assert reply.is_success, reply.text
        return reply.json()["thread_id"]

    def log_of(thread):
        until(lambda: desk.threads.summary(thread).status == "completed")
        return desk.threads.get(thread).state["log"]

    desk.write(G, PAUSING)
    await desk.pin("it", PINNED)
    answered, resumed, left = [(await desk.run()).thread_id for _ in range(3)]
    pins = (await desk.options()).pins
    desk.threads.answer(resumed, "approve", pins=pins)
    desk.threads.answer(left, "approve", pins=pins)
    Threads(desk.studio.database, Assignment(server=True)).enqueue(left)  # by an editor that then died

    with Server(desk.folder, unattended=unattended) as server:
        assert log_of(left) == ["IT" if unattended else "pinned"]
        new = post("threads", graph=G)
        until(lambda: desk.threads.summary(new).status == "paused")
        for thread in (new, answered):
            post(f"threads/{thread}/answer", choice="approve")
        post(f"threads/{resumed}/resume")
        forked = post(f"threads/{left}/fork", step=1)
        post(f"threads/{forked}/resume")
        assert [log_of(thread) for thread in (new, answered, resumed, forked)] == [["IT"]] * 4
