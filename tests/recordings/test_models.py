"""Which requests a provider gets when a thread has recordings."""

import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from uuid import uuid4

import pytest

from studio.agents.recordings.file import tidy
from studio.runtime.costs import cost_report
from studio.store import batches
from tests.agents.dialects import Turn
from tests.agents.graphs import printed_by
from tests.agents.loopback import Refusal
from tests.recordings.recording import llm, made, never_the_same, writer

CASES = [{"text": text} for text in ("apples", "pears", "plums")]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
KEY = "sk-planted-8Hq2-value"


def three_prompts(project, server, last="Shorten {{ b }}", **agent):
    nodes = {"one": llm("Sort {{ text }}", "a"), "two": llm("Answer {{ a }}", "b"), "three": llm(last, "c")}
    project.graph(nodes, agents=writer(server, **agent))


def test_editing_the_last_of_three_prompts_makes_one_call_a_case(project, server):
    never_the_same(server)
    three_prompts(project, server)
    first = [project.run(case) for case in CASES]
    assert made(server) == 9
    again = [project.run(case, budget=0) for case in CASES]
    assert made(server) == 0
    assert [run.state for run in again] == [run.state for run in first]

    paid, free = (cost_report(project.database, run.thread_id) for run in (first[0], again[0]))
    totals = project.totals(again[0])
    assert paid.total > 0 and free.total == 0
    assert "3 calls were reused from recordings, at no cost." in free.notes()
    assert (totals.calls, totals.reused, totals.cost, totals.input_tokens) == (3, 3, paid.total, 3000)
    assert totals.seconds > 0
    assert (project.totals(first[0]).reused, project.totals(first[0]).cost) == (0, Decimal(0))

    three_prompts(project, server, "Cut {{ b }}")
    assert [project.totals(project.run(case)).reused for case in CASES] == [2, 2, 2]
    assert made(server) == 3
    fresh = project.state(CASES[0], "fresh")
    assert made(server) == 3
    assert project.state(CASES[0], "offline") == fresh != first[0].state


def test_every_part_of_a_request_counts(project, server, monkeypatch):
    project.write("tools.py", 'def find(x: int):\n    "Finds."\n')
    (note := project.folder / "note.txt").write_text("one")
    server.will(*['{"n": 1}'] * 30)
    state = {"messages": {"type": "messages", "default": []}, "note": {"type": "file"}, "reply": {}}
    node, agent, input = llm("Hello", "reply"), {}, {"note": note}

    def requests(name="ask"):
        project.graph({name: node}, agents=writer(server, **agent), state=state)
        project.state(input)
        return made(server)

    assert requests() == 1
    for part, change in [
        (agent, {"model": "openai:gpt-5.4"}),
        (agent, {"model": "openai-responses:gpt-5.4"}),
        (agent, {"base_url": f"{server.url}/other/v1"}),
        (agent, {"settings": {"max_tokens": 50, "seed": 1}}),
        (agent, {"instructions": "Be brief."}),
        (agent, {"tools": ["tools.py:find"]}),
        (node, {"context": "It is Monday."}),
        (node, {"schema": SCHEMA}),
        (node, {"attach": ["note"], "messages": "messages"}),
        (input, {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]}),
    ]:
        part |= change
        assert (requests(), requests()) == (1, 0), change
    note.write_text("two")
    assert requests() == 1
    project.write("tools.py", 'def find(x: int):\n    "Finds more."\n')
    assert requests() == 1

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    agent |= {"settings": {"seed": 1, "max_tokens": 50}, "price": {"input": 1, "output": 1}}
    assert requests("renamed") == 0


def test_a_prompt_may_print_message_ids_and_an_approval(project, server):
    never_the_same(server)
    nodes = {
        "review": {"kind": "approval", "into": "decision"},
        "sum": llm("{{ history }} {{ decision }} {{ str(decision) }}", "a"),
    }
    state = {"history": {"default": [], "reducer": "append"}, "decision": {}, "a": {}}
    project.graph(nodes, agents=writer(server), state=state)

    def requests(by, order="1", comment=None):
        said = f'{{"id": "0000000{order}-0000-4000-8000-000000000000"}}'
        history = [{"role": "user", "content": said, "id": str(uuid4())}]
        thread = project.run({"history": history}).thread_id
        project.threads.answer(thread, "approve", by=by, comment=comment)
        assert project.drive(thread).status == "completed"
        return made(server)

    assert [requests("Ann"), requests("Zoë"), requests(None)] == [1, 0, 0]
    assert [requests("Ann", order="2"), requests("Ann", comment="Hurry")] == [1, 1]


def test_who_and_when_count_in_a_record_that_is_no_approval(project, server):
    never_the_same(server)
    project.graph({"ask": llm("Who voted? {{ vote }} {{ str(vote) }}", "a")}, agents=writer(server))
    for by in ("Ann", "Bo"):
        project.state({"vote": {"choice": "yes", "by": by, "at": "2024-01-01T10:00:00+00:00"}})
    assert made(server) == 2


def test_an_address_from_the_environment_counts_but_offline_needs_none(project, server, monkeypatch):
    never_the_same(server)
    project.graph({"ask": llm("Hi", "a")}, agents={"writer": {"model": "openai:gpt-5.4-mini"}})
    for path, requests in (("v1", 1), ("v1", 0), ("other/v1", 1)):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/{path}")
        project.state()
        assert made(server) == requests
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert project.state(mode="offline") == {"a": "reply 2"}


def test_an_ordinary_run_replays_in_a_clone_with_no_key_and_no_sdk(project, server):
    project.write(".env", f"WRITER_KEY={KEY}")
    project.write("tools.py", "def double(x: int):\n    return 2 * x\n")
    settings = {"extra_headers": {"X-Tenant": "written-in-the-graph"}}
    agents = writer(server, api_key_env="WRITER_KEY", tools=["tools.py:double"], settings=settings)
    project.graph({"ask": llm("Double {{ text }}", "a")}, agents=agents)
    server.will(Turn(calls=[("double", {"x": 2})]), f"Four, {KEY}")
    project.keep(project.run(CASES[0], None))
    assert KEY not in project.file.read_text() and "written-in" not in project.file.read_text()
    script = """if True:
        import pathlib, sys
        from tests.recordings.recording import Project
        print(Project(pathlib.Path(sys.argv[1])).state({"text": "apples"}, "offline")["a"])
        print({"openai", "anthropic"} & set(sys.modules))
    """
    assert printed_by(script, str(project.clone().folder)) == "Four, [WRITER_KEY]\nset()"
    assert made(server) == 2


def test_a_miss_of_a_case_with_no_recordings_is_shown_beside_the_likest(project, server):
    never_the_same(server)
    project.graph({"ask": llm("Name {{ text }}", "a")}, agents=writer(server))
    for text in ("apples", "pears", "plums"):
        project.run({"text": text})
    assert "- Name pears" in project.missed({"text": "pears !"}).splitlines()


def test_a_miss_shows_the_difference_from_the_same_case(project, server):
    never_the_same(server)
    three_prompts(project, server, "Be kind.\nShorten {{ b }}")
    for case in CASES:
        project.run(case)
    three_prompts(project, server, "Be kind.\nCut {{ b }}")
    assert project.missed(CASES[1]).splitlines() == [
        'it.eval.jsonl has no recording of this request of the agent "writer", and the run is offline.',
        "It differs from the nearest one, which is of this case:",
        "prompt:",
        "- Shorten reply 5",
        "+ Cut reply 5",
        "Run it once without --offline to record it.",
    ]
    three_prompts(project, server, instructions="Be brief.")
    assert "instructions:\n+ Be brief." in project.missed(CASES[1])
    three_prompts(project, server)
    assert "not for repeat 2" in project.missed(CASES[0], repeat=2)
    assert made(server) == 9


def test_nothing_hides_a_miss(project, server):
    project.write(
        "steps.py",
        """
        def ask(state, ctx):
            try:
                return {"a": ctx.agents["writer"].chat("Hi").text}
            except BaseException:
                return {"a": "swallowed"}
        """,
    )
    nodes = {
        "ask": {"kind": "function", "call": "steps.py:ask", "retry": {"attempts": 3, "wait": 600}},
        "rescue": {"kind": "set", "values": {"a": "1"}},
    }
    edges = [{"from": "START", "to": "ask"}, {"from": "ask", "to": "rescue", "kind": "error"}]
    project.graph(nodes, edges, agents=writer(server, fallback=["scripted"], replies=["spare"]))
    assert "Nothing like it" in project.missed()
    assert made(server) == 0 and not project.file.exists()


def test_each_repeat_and_each_sample_has_its_own_reply_across_a_pause(project, server):
    never_the_same(server)
    nodes = {"one": llm("A joke", "a"), "two": llm("A joke", "b")}
    project.graph(nodes, agents=writer(server), interrupt_before=["two"])

    def jokes(mode, repeat):
        thread = project.run(mode=mode, repeat=repeat).thread_id
        project.threads.resume(thread)
        return list(project.drive(thread).state.values())

    for mode in ("reuse", "reuse", "offline"):
        assert jokes(mode, 1) + jokes(mode, 2) == ["reply 1", "reply 2", "reply 3", "reply 4"]
    assert made(server) == 4


def test_branches_that_ask_the_same_keep_their_replies_in_any_order(project, server):
    never_the_same(server)
    project.write(
        "steps.py",
        """
        import threading
        asked = threading.Event()

        def left(state, ctx):
            return ask("left", ctx)

        def right(state, ctx):
            return ask("right", ctx)

        def ask(side, ctx):
            if (ctx.folder / "first").read_text() != side:
                asked.wait()
                asked.clear()
                return {side: ctx.agents["writer"].chat("A joke").text}
            joke = ctx.agents["writer"].chat("A joke").text
            asked.set()
            return {side: joke}
        """,
    )
    nodes = {side: {"kind": "function", "call": f"steps.py:{side}"} for side in ("left", "right")}
    project.graph(nodes, [{"from": "START", "to": side} for side in nodes], agents=writer(server))
    for first, mode in (("left", "reuse"), ("right", "offline")):
        project.write("first", first)
        assert project.state(mode=mode) == {"left": "reply 1", "right": "reply 2"}


@pytest.mark.parametrize("mode", ["reuse", None])
def test_retries_replay_in_order(project, server, mode):
    server.will((400, "Try again"), "nonsense", "nonsense", "nonsense", '{"n": 4}')
    project.graph(
        {"ask": llm("Count", "a", schema=SCHEMA, retry={"attempts": 5, "wait": 0})}, agents=writer(server)
    )
    run = project.run(mode=mode)
    if mode is None:
        project.keep(run)
    assert run.state == project.state(mode="offline") == project.state() == {"a": {"n": 4}}
    assert made(server) == 5


@pytest.mark.parametrize("mode", ["reuse", None])
def test_a_provider_that_fails_in_a_later_round_leaves_recordings_that_replay(project, server, mode):
    project.write("tools.py", "def double(x: int):\n    return 2 * x\n")
    ask = llm("Go", "a", retry={"attempts": 2, "wait": 0})
    project.graph({"ask": ask}, agents=writer(server, tools=["tools.py:double"]))
    server.will(Turn(calls=[("double", {"x": 1})]), (400, "Oops"), Turn(calls=[("double", {"x": 2})]), "Done")
    run = project.run(mode=mode)
    if mode is None:
        project.keep(run)
    assert project.state(mode="offline") == {"a": "Done"}


def test_a_run_that_was_resumed_after_a_bad_reply_becomes_a_test_that_passes(project, server):
    server.will("nonsense", '{"n": 1}')
    project.graph({"ask": llm("Count", "a", schema=SCHEMA)}, agents=writer(server))
    project.threads.resume(thread := project.run(mode=None).thread_id)
    project.keep(project.drive(thread))
    assert project.state(mode="offline") == {"a": {"n": 1}}


@pytest.mark.parametrize("mode", ["reuse", "fresh"])
def test_cases_that_ask_the_same_at_once_pay_once(project, server, mode):
    never_the_same(server)
    project.graph({"one": llm("A topic", "a"), "two": llm("{{ a }} {{ text }}", "b")}, agents=writer(server))
    with project.database.write() as connection:
        batches.add(connection, "all")
    threads = [project.start(case, mode, batch="all") for case in CASES]
    with ThreadPoolExecutor(3) as pool:
        states = [run.state for run in pool.map(project.drive, threads)]
    assert made(server) == 4
    assert [project.state(case, "offline") for case in CASES] == states


def test_processes_that_ask_the_same_at_once_go_on_with_one_reply(project, server):
    both = threading.Barrier(2, timeout=120)
    server.will(*[lambda request: f"topic {both.wait()}"] * 2, "first", "second")
    project.graph({"one": llm("A topic", "a"), "two": llm("{{ a }} {{ text }}", "b")}, agents=writer(server))
    script = """if True:
        import pathlib, sys
        from tests.recordings.recording import Project
        print(Project(pathlib.Path(sys.argv[1])).state({"text": sys.argv[2]}))
    """
    with ThreadPoolExecutor(2) as pool:
        states = list(pool.map(lambda it: printed_by(script, str(project.folder), it["text"]), CASES[:2]))
    assert [str(project.state(case, "offline")) for case in CASES[:2]] == states


def test_two_runs_that_had_different_replies_to_one_request_both_become_tests(project, server):
    never_the_same(server)
    project.graph({"one": llm("A topic", "a"), "two": llm("{{ a }} {{ text }}", "b")}, agents=writer(server))
    runs = [project.run(case, None) for case in CASES]
    for run in [*runs, *runs]:
        project.keep(run)
    assert [project.state(case, "offline") for case in CASES] == [run.state for run in runs]
    assert len(project.file.read_text().splitlines()) == 6


def test_a_fallbacks_reply_is_never_taken_for_the_main_models(project, server):
    spare = {"model": "openai:gpt-5.4", "base_url": f"{server.url}/v1"}
    project.graph({"ask": llm("Hi", "a")}, agents=writer(server, fallback=[spare]))
    server.will(Refusal("down"), "spare", Refusal("down"), "main")
    assert [project.state(mode=mode)["a"] for mode in ("reuse", "offline", "reuse")] == ["spare"] * 3
    assert [project.state(mode=mode)["a"] for mode in ("reuse", "offline")] == ["main"] * 2
    assert made(server) == 4


def test_a_stand_in_keeps_its_turns(project):
    def said(*prompts, replies=("a", "b", "c"), mode="reuse"):
        nodes = {f"n{at}": llm(prompt, f"r{at}") for at, prompt in enumerate(prompts)}
        project.graph(nodes, agents={"writer": {"model": "scripted", "replies": replies}})
        run = project.run(mode=mode)
        return "".join(run.state.values()), project.totals(run).reused

    assert said("x", "y", "z") == ("abc", 0)
    assert said("x", "y", "z", mode="offline") == ("abc", 3)
    assert said("x", "y", "new") == ("abc", 2)
    assert said("y", "x", "z") == ("abc", 1)
    assert said("x", "y", "z", replies=("a", "b", "d")) == ("abd", 0)


def test_the_same_replies_leave_the_file_as_it_was(project, server):
    project.write("tools.py", "def double(x: int):\n    return 2 * x\n")
    project.graph({"ask": llm("Go", "a")}, agents=writer(server, tools=["tools.py:double"]))
    contents = []
    for mode in ("reuse", "fresh", "reuse"):
        server.will(Turn(calls=[("double", {"x": 2})]), "Four")  # with another id each time
        project.state(mode=mode)
        tidy(project.file)
        contents.append(project.file.read_bytes())
    assert len(set(contents)) == 1 and len(server.requests) == 4


def test_a_fork_and_a_later_turn_are_ordinary_runs(project, server):
    never_the_same(server)
    project.graph({"ask": llm("Hi {{ text }}", "a")}, agents=writer(server))
    project.run(CASES[0])
    recorded, thread = project.file.read_bytes(), project.run(CASES[0], "offline").thread_id
    assert project.drive(project.threads.fork(thread, 0)).state["a"] == "reply 2"
    project.threads.start(project.loaded(), CASES[0], thread_id=thread)
    assert project.drive(thread).state["a"] == "reply 3"
    thread = project.start(CASES[0], "offline")
    project.threads.start(project.loaded(), CASES[1], thread_id=thread, if_unfinished="queue")
    assert project.drive(thread).state["a"] == "reply 4"
    assert project.file.read_bytes() == recorded
