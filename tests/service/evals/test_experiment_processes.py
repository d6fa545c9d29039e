"""Experiments whose processes are killed, interrupted and shared, and those that a server runs."""

import asyncio
import signal
from collections import Counter
from threading import Event

import pytest

from studio.errors import Conflict
from studio.service.evals import reading
from studio.service.evals.files.reading import read_eval
from studio.service.evals.storing import unfinished
from studio.service.studio import Studio
from studio.store import ledger
from studio.store.database import Database
from tests.agents.loopback import Loopback
from tests.live_server import until
from tests.service.evals.experimenting import (
    ALL_KINDS,
    FILE,
    SAME,
    STEPS,
    by_name,
    in_a_process,
    latest,
    means,
    run,
    starts,
    write_eval,
)
from tests.service.working import at_work, holds

WORDS = list("abcde")


def paid(database):
    with database.read() as connection:
        return Counter((charge.thread, charge.agent) for charge in ledger.entries(connection))


@pytest.mark.parametrize(
    ("held", "how", "status"),
    [
        ("c", signal.SIGKILL, "crashed"),
        ("check-c", signal.SIGKILL, "crashed"),
        ("c", signal.SIGINT, "stopped"),
    ],
)
def test_the_same_command_goes_on_without_paying_again(tmp_path, held, how, status):
    eval, database = write_eval(tmp_path, WORDS, **ALL_KINDS), Database(None, tmp_path)
    (hold := tmp_path / f"hold-{held}").touch()
    with in_a_process(tmp_path) as process:
        try:
            until(lambda: starts(tmp_path)[held] and latest(database).scored == 4)
            assert (latest(database).status, unfinished(database, eval)) == ("running", None)
            process.send_signal(how)
            until(lambda: latest(database).status == status)
        finally:
            hold.unlink()

    done = run(database, eval)

    assert (done.number, done.scored, done.passed) == (1, 5, True)
    assert sorted(paid(database).values()) == [1] * 10
    assert {name for name, count in starts(tmp_path).items() if count > 1} == {held}


def test_a_kill_during_a_judge_repeats_only_that_call(tmp_path):
    release = Event()
    verdict = '{"reason": "Fine.", "verdict": "pass"}'
    with Loopback() as provider:
        provider.will(verdict, lambda _: release.wait(60) and verdict, verdict)
        judge = {"model": "ollama:llama3.2", "base_url": provider.url}
        checks = SAME | {"kind": ALL_KINDS["checks"]["kind"]}
        eval = write_eval(tmp_path, ["a", "b"], checks=checks, agents={"judge": judge})
        database = Database(None, tmp_path)
        with in_a_process(tmp_path):
            until(lambda: len(provider.requests) == 2 and latest(database).scored == 1)
        release.set()

        done = run(database, eval)

    assert (done.number, done.passed, len(provider.requests)) == (1, True, 3)
    assert starts(tmp_path) == {"a": 1, "b": 1}


def test_an_unattended_server_takes_up_a_killed_servers_experiment(tmp_path, target):
    write_eval(tmp_path, WORDS, **ALL_KINDS)
    database = Database(target, tmp_path)
    (hold := tmp_path / "hold-b").touch()
    with in_a_process(tmp_path, target):
        until(lambda: starts(tmp_path)["b"])
    hold.unlink()

    async def two_servers():
        first, second = (Studio(tmp_path, db=target, unattended=True) for _ in range(2))
        async with first.at_work(), second.at_work():
            await holds(lambda: latest(database).status == "finished")

    asyncio.run(asyncio.wait_for(two_servers(), 120))

    assert (latest(database).scored, means(latest(database))) == (5, {"same": 1, "short": 1, "kind": 1})
    assert sorted(paid(database).values()) == [1] * 10


def test_an_unattended_server_leaves_a_killed_commands_experiment_to_the_command(tmp_path):
    eval = write_eval(tmp_path, WORDS, variants={"other": {"name": "Other"}})
    (hold := tmp_path / "hold-b").touch()
    with in_a_process(tmp_path):
        until(lambda: starts(tmp_path)["b"])
    hold.unlink()

    async def serve():
        studio = Studio(tmp_path, unattended=True)
        async with studio.at_work():
            assert (await studio.evals.wait(await studio.evals.start(eval, variant="other"))).passed

    asyncio.run(asyncio.wait_for(serve(), 120))

    assert starts(tmp_path)["b"] == 2  # the killed one, and the variant's
    done = run(Database(None, tmp_path), eval)
    assert (done.number, done.passed) == (1, True)


def test_a_server_shows_and_stops_a_commands_experiment_and_then_goes_on_with_it(tmp_path):
    eval = write_eval(tmp_path, WORDS)
    (hold := tmp_path / "hold-e").touch()

    async def scenario(studio):
        database, heard = studio.database, []
        studio.feed.threads.add(lambda _: heard.append(latest(database)))
        with in_a_process(tmp_path) as process:
            try:
                await holds(lambda: starts(tmp_path)["e"] and any(it and it.scored == 4 for it in heard))
                with pytest.raises(Conflict, match="Stop it first"):
                    await studio.evals.delete(latest(database))
                await studio.evals.stop(latest(database))
                await holds(lambda: by_name(database, latest(database))["e"].status == "stopped")
            finally:
                hold.unlink()
            assert (await asyncio.to_thread(process.wait), latest(database).status) == (0, "stopped")
        assert unfinished(database, eval) is None

        twice = await asyncio.gather(*(studio.evals.resume(latest(database)) for _ in range(2)))
        return await studio.evals.wait(twice[0])

    done = at_work(tmp_path, scenario)

    assert (done.scored, done.passed) == (5, True)
    assert starts(tmp_path) == {"a": 1, "b": 1, "c": 1, "d": 1, "e": 2}


def test_a_case_that_kills_every_worker_is_not_run_and_the_others_are_scored(tmp_path):
    eval = write_eval(tmp_path, ["a", "die", "b"])

    async def scenario(studio):
        done = await studio.evals.wait(await studio.evals.start(eval, concurrency=1))
        return done, by_name(studio.database, done)["die"]

    done, case = at_work(tmp_path, scenario)

    assert (done.status, means(done)) == ("finished", {"same": 2 / 3})
    assert (case.status, case.scores["same"].outcome) == ("crashed", "not_run")
    assert "lost its worker 5 times" in case.detail


def test_a_server_stops_sooner_than_mix_two_versions_of_the_python(tmp_path):
    eval = write_eval(tmp_path, ["a", "b"])
    (hold := tmp_path / "hold-a").touch()

    async def scenario(studio):
        started = await studio.evals.start(eval, concurrency=1)
        await holds(lambda: starts(tmp_path)["a"])
        (tmp_path / "job.py").write_text(STEPS.replace("upper", "lower"), encoding="utf-8")
        hold.unlink()
        return await studio.evals.wait(started)

    stopped = at_work(tmp_path, scenario)

    assert (stopped.status, stopped.scored) == ("stopped", 0)
    assert "job.py changed" in stopped.detail


def test_experiments_and_their_file_follow_a_renamed_graph(tmp_path):
    eval = write_eval(tmp_path, ["a"])
    text = "# Kept.\n" + eval.path.read_text(encoding="utf-8")
    eval.path.write_text(text, encoding="utf-8")

    async def scenario(studio):
        stopped = await studio.evals.wait(await studio.evals.start(eval, budget=0))
        await studio.documents.rename("job.graph.yaml", "task")
        done = await studio.evals.wait(await studio.evals.resume(stopped, budget=None))
        return done, studio.threads.summary(reading.cases(studio.database, done)[0].thread_id)

    done, thread = at_work(tmp_path, scenario)

    assert (done.passed, done.graph, thread.graph) == (True, "task.graph.yaml", "task.graph.yaml")
    assert eval.path.read_text(encoding="utf-8") == text.replace("job.graph", "task.graph")


BUILT = """
from studio import END, START, StateGraph

def shout(state):
    return {"loud": state["word"].upper()}

def whisper(state):
    return {"loud": state["word"].lower()}

builder = StateGraph(dict)
builder.add_node("say", shout)
builder.add_edge(START, "say")
builder.add_edge("say", END)
graph = builder
"""


def test_a_worker_runs_the_variant_of_a_graph_that_is_built_in_python(tmp_path):
    (tmp_path / "built.py").write_text(BUILT, encoding="utf-8")
    (tmp_path / FILE).write_text(
        "graph: built.py:graph\n"
        "cases: [{name: a, input: {word: Ab}, expected: ab}]\n"
        "checks: {same: state.loud == expected}\n"
        "variants: {soft: {nodes: {say: {call: 'built.py:whisper'}}}}\n",
        encoding="utf-8",
    )
    eval = read_eval(tmp_path / FILE)

    async def scenario(studio):
        return [await studio.evals.wait(await studio.evals.start(eval, variant=it)) for it in (None, "soft")]

    assert [each.passed for each in at_work(tmp_path, scenario)] == [False, True]
