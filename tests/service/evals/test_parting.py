"""The first node where two runs differ, and the path of one."""

from contextlib import closing

import pytest

from studio.service.evals.parting import first_difference
from studio.service.evals.scoring import facts_of
from tests.agents.loopback import LocalServer, QuietHandler
from tests.service.evals.scored import Bench

CHAIN = """
    agents:
      clerk: {model: scripted, replies: [bug], instructions: Be brief.}
      writer: {model: scripted, replies: [Sorry.]}
    nodes:
      classify: {kind: llm, agent: clerk, prompt: "Label it.\\n{{ ticket }}", into: label}
      urgent: {kind: decision, condition: label == 'bug'}
      note: {kind: set, values: {level: 1}}
      write: {kind: llm, agent: writer, prompt: "Answer the {{ label }}.", into: reply}
    edges:
      - {from: START, to: classify}
      - {from: classify, to: urgent}
      - {from: urgent, to: note, route: true}
      - {from: urgent, to: END, route: false}
      - {from: note, to: write}
      - {from: write, to: END}
"""
TICKET = {"ticket": "It crashed."}

# Each item or branch waits for the one that `steps.ORDER` puts before it.
STEPS = """
    import asyncio

    ORDER, done = {order}, []

    async def in_turn(name):
        while ORDER[len(done) % len(ORDER)] != name:
            await asyncio.sleep(0.001)
        done.append(name)
        return name.upper() if name in {loud} else name

    async def item(state): return {{"log": await in_turn(state["item"])}}
    async def branch(state, ctx): return {{"log": await in_turn(ctx.node)}}
    async def look(word: str): return await in_turn(word)
"""
BRANCHES = """
    state: {log: {type: list, reducer: append}, all: {}}
    nodes:
      a: {kind: function, call: "steps.py:branch"}
      each: {kind: map, over: "['b', 'c']"}
      work: {kind: function, call: "steps.py:item"}
      join: {kind: set, values: {all: log}}
    edges:
      - {from: START, to: a}
      - {from: a, to: join}
      - {from: START, to: each}
      - {from: each, to: join}
      - {from: join, to: END}
      - {from: each, to: work, route: body}
"""
TOOLS = """
    state: {chat: {type: messages}}
    agents:
      clerk:
        model: scripted
        tools: ["steps.py:look"]
        replies:
          - tool_calls: [{name: look, arguments: {word: a}}, {name: look, arguments: {word: b}}]
          - Done.
    nodes: {talk: {kind: llm, agent: clerk, prompt: Hi, messages: chat}}
    edges: [{from: START, to: talk}, {from: talk, to: END}]
"""


@pytest.fixture
def bench(tmp_path):
    with closing((made := Bench(tmp_path)).database):
        yield made


def in_order(bench, graph, order, loud=""):
    bench.write("steps.py", STEPS.format(order=list(order), loud=list(loud)))
    return bench.run(graph)


def after_edit(bench, was, now):
    assert was in CHAIN
    return first_difference(
        bench.database, bench.run(CHAIN, TICKET), bench.run(CHAIN.replace(was, now), TICKET)
    )


@pytest.mark.parametrize(
    ("was", "now", "node", "aspects", "words"),
    [
        ("Answer the", "Reply to the", "write", ["prompt"], "The prompt differs, but the reply is the same."),
        ("[bug]", "[idea]", "classify", ["reply"], "The prompt is the same, and only the reply differs."),
        (
            "[bug], instructions: Be brief.",
            "[idea], instructions: Be bold., settings: {temperature: 1}",
            "classify",
            ["settings", "instructions", "reply"],
            "The settings and the instructions differ, and so does the reply.",
        ),
        ("== 'bug'", "!= 'bug'", "urgent", ["route"], "It takes another route."),
        ("level: 1", "level: \"'1'\"", "note", ["writes"], "It writes something else."),
        ("level: 1", "level: 1 / 0", "note", ["error"], "The new run failed here."),
        (
            "scripted, replies: [Sorry.]",
            "scripted, replies_to: {x: y}",
            "write",
            ["error"],
            "The new run failed here.",
        ),
    ],
)
def test_an_edit_shows_at_its_node(bench, was, now, node, aspects, words):
    found = after_edit(bench, was, now)
    assert (found.place, [it.aspect for it in found.differences], found.words) == (node, aspects, words)


def test_both_sides_are_ready_for_a_diff(bench):
    found = after_edit(bench, "Label it.", "Sort it.")
    assert (found.old.prompt, found.new.reply, found.new.step) == ("Label it.\nIt crashed.", "bug", 1)
    assert found.unified().splitlines() == [
        *("--- old prompt", "+++ new prompt", "@@ -1,2 +1,2 @@"),
        *("-Label it.", "+Sort it.", " It crashed."),
    ]


def test_the_input_is_the_first_thing_to_differ(bench):
    found = first_difference(bench.database, bench.run(CHAIN, TICKET), bench.run(CHAIN, {"ticket": "Hi"}))
    assert (found.node, found.new.input) == ("START", 'ticket: "Hi"')


def test_an_interrupt_is_no_difference_and_a_run_that_waits_at_one_is(bench):
    halting, old = CHAIN + "    interrupt_after: [classify]\n", bench.run(CHAIN, TICKET)
    assert first_difference(bench.database, old, bench.run(halting, TICKET, [None])) is None
    found = first_difference(bench.database, old, bench.run(halting, TICKET))
    assert (found.node, found.words) == ("classify", "The new run did not finish this node.")


def test_the_order_in_which_branches_and_items_finish_is_no_difference(bench):
    old, new = in_order(bench, BRANCHES, "abc"), in_order(bench, BRANCHES, "cba")
    assert [it.node for it in bench.threads.history(old)] != [it.node for it in bench.threads.history(new)]
    assert first_difference(bench.database, old, new) is None
    for thread_id in (old, new):
        assert facts_of(bench.database, thread_id, {}, None).path == ["a", "each", "work", "work", "join"]
    assert (
        first_difference(bench.database, old, in_order(bench, BRANCHES, "cba", "bc")).place == "each[0]/work"
    )


def test_tool_calls_are_paired_by_what_they_ask(bench):
    old = in_order(bench, TOOLS, "ab")
    assert first_difference(bench.database, old, in_order(bench, TOOLS, "ba")) is None
    for order, loud, word in (("ba", "b", "b"), ("ba", "ab", "a"), ("ab", "ab", "a")):
        found = first_difference(bench.database, old, in_order(bench, TOOLS, order, loud))
        assert found.words == "The call is the same, and only its result differs."
        assert (found.old.result, found.new.result) == (word, word.upper())
        assert f'"word": "{word}"' in found.new.call


def test_a_failure_is_told_rather_than_the_branch_that_it_cut_short(bench):
    graph = """
        nodes:
          a: {kind: function, call: "steps.py:slow"}
          after: {kind: set}
          b: {kind: set, values: {n: 1 / 1}}
        edges:
          - {from: START, to: a}
          - {from: a, to: after}
          - {from: after, to: END}
          - {from: START, to: b}
          - {from: b, to: END}
    """
    bench.write("steps.py", "import asyncio\nasync def slow(state): await asyncio.sleep(0.05)\n")
    found = first_difference(bench.database, bench.run(graph.replace("1 / 1", "1 / 0")), bench.run(graph))
    assert (found.node, found.words) == ("b", "The old run failed here.")


def test_it_looks_into_subgraphs_and_loops(bench):
    inner = """
        agents: {poet: {model: scripted, replies: [one, two, three]}}
        nodes:
          again: {kind: loop, times: 3}
          draft: {kind: llm, agent: poet, prompt: Go, into: text}
        edges: [{from: START, to: again}, {from: again, to: END}, {from: again, to: draft, route: body}]
    """
    outer = """
        nodes: {part: {kind: subgraph, graph: inner.graph.yaml, outputs: {text: text}}}
        edges: [{from: START, to: part}, {from: part, to: END}]
    """
    threads = []
    for text in (inner, inner.replace("three", "four"), inner.replace("times: 3", "times: 2")):
        bench.write("inner.graph.yaml", text)
        threads.append(bench.run(outer))
    assert facts_of(bench.database, threads[2], {}, None).path == ["part", "part/again", *["part/draft"] * 2]
    assert first_difference(bench.database, threads[0], threads[1]).place == "part/draft (visit 3)"
    fewer = first_difference(bench.database, threads[0], threads[2])
    assert (fewer.node, fewer.old.route, fewer.new.route) == ("again", "draft (body)", "END")


def test_ids_and_times_hide_no_later_difference(bench):
    bench.write(
        "steps.py",
        """
        import datetime, time, uuid

        def stamp(state, ctx):
            at = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=5.5))).isoformat()
            return {"id": str(uuid.uuid4()), "at": at, "unix": time.time(), "thread": ctx.thread_id}
        """,
    )
    graph = """
        nodes:
          stamp: {kind: function, call: "steps.py:stamp"}
          review: {kind: approval, into: verdict}
          book: {kind: set, values: {due: "'2020-01-01T10:00:00'"}}
        edges:
          - {from: START, to: stamp}
          - {from: stamp, to: review}
          - {from: review, to: book, route: approve}
          - {from: book, to: END}
    """
    old, same, later = (bench.run(it, {}, ["approve"]) for it in (graph, graph, graph.replace("T10", "T11")))
    assert first_difference(bench.database, old, later).node == "book"
    only = first_difference(bench.database, old, same)  # a UUID may be an answer, so it is the last resort
    assert [line[:4] for line in only.unified().splitlines()[3:] if line[0] in "+-"] == ["-id:", "+id:"]


def test_an_http_reply_that_differs_is_shown(bench):
    replies = [{"rate": 1}, {"rate": 2}]

    class Rates(QuietHandler):
        def do_GET(self):
            self.send_whole(200, replies.pop(0))

    with LocalServer(Rates) as site:
        graph = f"nodes: {{get: {{kind: http, url: '{site.url}/r', into: r}}}}\n"
        graph += "edges: [{from: START, to: get}, {from: get, to: END}]"
        found = first_difference(bench.database, bench.run(graph), bench.run(graph))
    assert found.new.call == f"GET {site.url}/r"
    assert '-  "rate": 1\n+  "rate": 2' in found.unified()
