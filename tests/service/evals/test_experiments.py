"""Experiments in this process: what is stored, answers to pauses, budgets, and who sees their threads."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from studio.errors import Conflict, GraphError, InputError, NotFound
from studio.runtime import driving
from studio.runtime.costs import CostReport
from studio.runtime.threads import Threads
from studio.service.batch import overview
from studio.service.evals import reading
from studio.service.evals.effects import real_calls
from studio.service.evals.experiments import Evals
from studio.service.evals.files.reading import read_eval
from studio.service.evals.storing import unfinished
from studio.service.in_process import InProcess
from studio.store import by_graph, ledger, removal, tailing, thread_list
from studio.store.database import Database
from studio.store.listing import Filter
from tests.service.evals.experimenting import (
    ALL_KINDS,
    FILE,
    GRAPH,
    STEPS,
    by_name,
    means,
    run,
    starts,
    write_eval,
)

ALL = Filter(with_evals=True)


@pytest.fixture
def database(tmp_path):
    return Database(None, tmp_path)


def charges(database):
    with database.read() as connection:
        return ledger.entries(connection)


def test_an_experiment_reads_whole_after_its_files_and_threads_have_gone(tmp_path, target):
    database = Database(target, tmp_path)
    wrong = {"name": "wrong\n/ one", "input": {"word": "long"}, "expected": "other"}
    eval = write_eval(tmp_path, ["a", wrong, "fail"], **ALL_KINDS, min={"same": 0.3})

    done = run(database, eval, repeat=2)

    assert (done.number, done.status, done.total, done.scored, done.passed) == (1, "finished", 6, 6, True)
    assert means(done) == {"same": 1 / 3, "short": 1 / 3, "kind": 2 / 3}
    assert done.spent == CostReport(charges(database)).total > 0
    cases, threads = reading.cases(database, done), Threads(database)
    assert [(case.name[0], case.repeat) for case in cases] == [(n, r) for n in "awf" for r in (1, 2)]
    assert (cases[2].input, cases[2].expected, cases[2].output) == ({"word": "long"}, "other", "LONG")
    assert threads.get(cases[2].thread_id).output == "LONG"
    assert threads.get(cases[2].checks_thread_id).status == "completed"
    assert (cases[4].status, cases[4].checks_thread_id) == ("failed", None)
    assert "not this word" in cases[4].detail
    assert {score.outcome for score in cases[4].scores.values()} == {"not_run"}

    for file in tmp_path.glob("job.*"):
        file.unlink()
    list(removal.delete_unchanged(database, threads.summaries(ALL)))
    removal.drop_unused_versions(database)

    assert reading.experiments(database, FILE) == [done]
    left = reading.cases(database, done)
    assert [(it.status, it.output, it.scores) for it in left] == [
        (it.status, it.output, it.scores) for it in cases
    ]
    assert {(case.thread_id, case.checks_thread_id) for case in left} == {(None, None)}


def test_each_start_runs_the_present_graph_under_a_number_of_its_own(tmp_path, target):
    database = Database(target, tmp_path)
    first = run(database, write_eval(tmp_path, ["a"]))
    quiet = GRAPH.replace('kind: function, call: "job.py:work"', "kind: set, values: {loud: word}")
    eval = write_eval(tmp_path, ["a"], quiet)

    async def start():
        evals = Evals(InProcess(Database(target, tmp_path)))
        return await evals.wait(await evals.start(eval))

    with ThreadPoolExecutor() as pool:
        others = list(pool.map(lambda _: asyncio.run(start()), range(3)))

    assert first.passed and sorted(each.number for each in others) == [2, 3, 4]
    assert not any(each.passed or each.version == first.version for each in others)

    asyncio.run(Evals(InProcess(database)).delete(reading.experiment(database, FILE, 4)))

    assert Threads(database).count(ALL) == 3
    with pytest.raises(NotFound, match="no experiment 4"):
        reading.experiment(database, FILE, 4)
    assert run(database, eval).number == 5


def test_a_case_gives_the_graph_a_file(tmp_path, database):
    (tmp_path / "note.txt").write_text("From a file", encoding="utf-8")
    graph = """
        state: {note: {type: file}, text: {type: string}}
        output: text
        nodes: {read: {kind: extract, file: note, into: text}}
        edges: [{from: START, to: read}]
    """
    eval = write_eval(
        tmp_path, [{"name": "a", "input": {"note": "note.txt"}, "expected": "From a file"}], graph
    )
    assert run(database, eval).passed


PAUSING = """
    state: {word: {type: string}, loud: {type: string}, rounds: {type: integer, default: 0}}
    output: loud
    interrupt_before: [ask]
    max_iterations: 1000
    nodes:
      ask: {kind: function, call: "asking.py:ask"}
      inner:
        kind: subgraph
        shares: [loud, rounds]
        graph:
          state: {loud: {type: string}, rounds: {type: integer, default: 0}}
          max_iterations: 1000
          nodes:
            review: {kind: approval, choices: [approve, again], edit: [loud], timeout: 0.001}
            count: {kind: set, values: {rounds: rounds + 1}}
          edges:
            - {from: START, to: review}
            - {from: review, to: count, route: again}
            - {from: count, to: review}
            - {from: review, to: END, route: approve}
    edges: [{from: START, to: ask}, {from: ask, to: inner}]
"""
ASKING = """
def ask(state, ctx):
    return {"loud": ctx.ask("Which word?")}
"""


def test_pauses_are_answered_from_the_case_and_reach_nobody(tmp_path, database):
    (tmp_path / "asking.py").write_text(ASKING, encoding="utf-8")
    ask, edited = ["approve", "yes"], {"choice": "approve", "updates": {"loud": "YES"}}
    answers = {
        "answered": {"ask": ask, "review": ["again", "again", edited]},
        "unanswered": {"ask": ask},
        "too few": {"ask": ask, "review": ["again"]},
        "unfit": {"ask": ["maybe"]},
        "endless": {"ask": ask, "review": "again"},
    }
    cases = [{"name": name, "input": {}, "answers": its, "expected": "YES"} for name, its in answers.items()]

    done = run(database, write_eval(tmp_path, cases, PAUSING))

    cases, threads = by_name(database, done), Threads(database)
    assert (done.status, means(done)) == ("finished", {"same": 0.2})
    assert threads.get(cases.pop("answered").thread_id).state["rounds"] == 2
    assert {(case.status, case.scores["same"].outcome) for case in cases.values()} == {("paused", "not_run")}
    assert "answers: {review: approve}" in cases["unanswered"].detail
    assert '"inner/review" 2 times' in cases["too few"].detail
    assert 'has no choice "maybe"' in cases["unfit"].detail
    assert "after 100 answers" in cases["endless"].detail

    assert len(threads.pending(cases["unanswered"].thread_id)) == 1
    assert threads.inbox() == threads.inbox(settled=True) == []
    assert threads.inbox_size() == threads.inbox_size(settled=True) == tailing.inbox_mark(database)[0] == 0
    assert (
        threads.summaries()
        == thread_list.groups(database, Filter())
        == thread_list.graphs_run(database)
        == []
    )
    assert by_graph.last_runs(database, ["job.graph.yaml"]) == {}
    assert overview.count(database) == 0 and overview.newest(database, 10, 0) == []
    assert threads.count(Filter(text="endless")) == 1


def test_a_budget_covers_judges_and_a_larger_one_pays_only_for_the_rest(tmp_path, database):
    eval = write_eval(tmp_path, list("abcd"), **ALL_KINDS)
    whole = run(Database(":memory:", tmp_path), eval, mode="fresh")
    eval.recordings_path.unlink(missing_ok=True)
    (tmp_path / "starts").unlink()

    stopped = run(database, eval, budget="0.000001", concurrency=1)

    assert (stopped.status, stopped.passed, stopped.scored) == ("stopped", False, 0)
    assert "spent its budget" in stopped.detail
    assert [charge.agent for charge in charges(database)] == ["writer"]
    with pytest.raises(InputError, match="higher budget"):
        run(database, eval, budget="0.000001")

    done = run(database, eval, budget=Decimal(10))

    assert (done.number, done.passed, done.spent) == (1, True, whole.spent)
    assert set(starts(tmp_path).values()) == {1}


def test_a_budget_holds_after_an_answer_and_a_graphs_own_budget_fails_its_case(tmp_path, database):
    graph = """
        state: {said: {type: string}}
        output: said
        interrupt_before: [second]
        agents: {writer: {model: scripted, replies: [A, B, C], price: {input: 0, output: 1000000}}}
        nodes:
          first: {kind: llm, agent: writer, prompt: One., into: said}
          second: {kind: llm, agent: writer, prompt: Two., into: said}
          third: {kind: llm, agent: writer, prompt: Three., into: said}
        edges: [{from: START, to: first}, {from: first, to: second}, {from: second, to: third}]
    """
    case = {"name": "a", "input": {}, "answers": {"second": "approve"}, "expected": "C"}
    eval = write_eval(tmp_path, [case], graph, variants={"mean": {"budget": 0.5}})

    stopped = run(database, eval, budget=1.5)

    assert (stopped.status, stopped.scored, len(charges(database))) == ("stopped", 0, 2)
    assert run(database, eval).passed and len(charges(database)) == 3

    mean = run(database, eval, variant="mean", mode="fresh")

    assert (mean.status, mean.passed, by_name(database, mean)["a"].status) == ("finished", False, "stopped")


def test_only_the_very_same_experiment_is_gone_on_with(tmp_path, database):
    eval = write_eval(tmp_path, ["a", "b"], variants={"other": {"name": "Other"}})
    stopped = run(database, eval, budget=0)

    assert unfinished(database, eval) == stopped
    assert not any(
        unfinished(database, eval, **it) for it in ({"variant": "other"}, {"mode": "fresh"}, {"repeat": 2})
    )
    assert unfinished(database, write_eval(tmp_path, ["a", "c"])) is None
    assert unfinished(database, write_eval(tmp_path, ["a", "b"], GRAPH.replace("Write", "Say"))) is None
    eval = write_eval(tmp_path, ["a", "b"])
    assert unfinished(database, eval) == stopped
    run(database, eval, mode="fresh")  # which outdates whatever the first has scored
    assert unfinished(database, eval) is None
    stopped = run(database, eval, budget=0)

    (tmp_path / "job.py").write_text(STEPS.replace("upper", "lower"), encoding="utf-8")

    assert unfinished(database, eval) is None
    with pytest.raises(Conflict, match=r"job\.py changed after experiment 3 began"):
        asyncio.run(Evals(InProcess(database)).resume(stopped, budget=None))


def test_a_case_that_went_on_with_another_graph_is_not_scored_as_this_ones(tmp_path, database):
    graph = GRAPH.replace(
        'kind: function, call: "job.py:work"', "kind: llm, agent: writer, prompt: Hi, into: loud"
    )
    eval = write_eval(tmp_path, ["a"], graph)
    thread_id = by_name(database, run(database, eval, budget="0.000001"))["a"].thread_id
    Threads(database).resume(thread_id, latest=write_eval(tmp_path, ["a"]).bundle(None))
    assert driving.drive(database, thread_id).output == "A"

    done = run(database, eval)

    assert (done.number, done.passed) == (1, False)
    assert "another version" in by_name(database, done)["a"].detail


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"repeat": 0}, "repeat"),
        ({"mode": "x"}, "mode"),
        ({"budget": -1}, "budget"),
        ({"concurrency": 0}, "time"),
    ],
)
def test_bad_options_store_nothing(tmp_path, database, options, words):
    with pytest.raises(InputError, match=words):
        run(database, write_eval(tmp_path, ["a"]), **options)
    assert reading.latest_of_each(database) == {}


def test_damaged_recordings_are_refused_before_any_case_runs(tmp_path, database):
    eval = write_eval(tmp_path, ["a"])
    eval.recordings_path.write_text("<<<<<<< HEAD\n", encoding="utf-8")
    with pytest.raises(GraphError, match="merge conflict"):
        run(database, eval)
    assert reading.latest_of_each(database) == {}


def test_recordings_that_cannot_be_written_are_refused_unless_offline(tmp_path, database, monkeypatch):
    eval = write_eval(tmp_path, ["a"])
    run(database, eval)
    access = os.access  # root may write anywhere
    monkeypatch.setattr(os, "access", lambda path, mode: path != eval.recordings_path and access(path, mode))

    with pytest.raises(InputError, match="Cannot record"):
        run(database, eval, mode="fresh")
    assert run(database, eval, mode="offline").passed


def test_a_row_that_cannot_run_counts_against_the_score(tmp_path, database):
    write_eval(tmp_path, ["a"])
    rows = [{"word": "a", "expected": "A"}, {"word": None, "expected": "B"}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    (tmp_path / FILE).write_text("graph: job.graph.yaml\ncases: rows.jsonl\n", encoding="utf-8")

    done = run(database, read_eval(tmp_path / FILE))

    assert (done.status, done.checks[0].mean) == ("finished", 0.5)
    assert [case.status for case in reading.cases(database, done)] == ["completed", "invalid"]


def test_real_calls_are_found_in_subgraphs(tmp_path):
    graph = """
        state: {word: {type: string}, loud: {type: string}}
        agents: {helper: {model: scripted, replies: [Hi], tools: ["job.py:note", {mcp: shop-server}]}}
        nodes:
          help: {kind: llm, agent: helper, prompt: Help., into: loud}
          inner:
            kind: subgraph
            graph:
              nodes: {send: {kind: http, method: POST, url: "http://127.0.0.1/orders"}}
              edges: [{from: START, to: send}]
        edges: [{from: START, to: help}, {from: help, to: inner}]
    """
    eval = write_eval(tmp_path, ["a"], graph)

    assert real_calls(eval, None, "reuse") == [
        "the tool job.py:note",
        "the tools of the MCP server shop-server",
        "POST http://127.0.0.1/orders",
    ]
    assert real_calls(eval, None, "offline") == []
