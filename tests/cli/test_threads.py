"""`show`, `threads`, `fork`, `stop`, `cost` and `prune`."""

import csv
import time

import pytest

from tests.cli.commands import calls


def ids(studio, *options):
    return [thread["thread_id"] for thread in studio("threads", "--json", *options).json]


@pytest.fixture
def three(studio):
    for name, mode in (("done", "plain"), ("broken", "fail"), ("waiting", "pause")):
        studio("run", "chain.graph.yaml", "--thread", name, "--set", f"mode={mode}")


def test_reading_creates_no_store(studio, folder):
    assert "No threads yet" in studio("threads").err
    assert "No model calls" in studio("cost").out
    assert studio("show", "t").code == 2
    assert "There is no database typo.db" in studio("threads", "--db", "typo.db").err
    assert not (folder / ".studio").exists()
    assert not (folder / "typo.db").exists()


def test_a_file_that_is_no_database_is_named_and_left_alone(studio, folder):
    before = (folder / "steps.py").read_bytes()

    outcome = studio("threads", "--db", "steps.py")

    assert outcome.code == 2
    assert "not a database" in outcome.err
    assert (folder / "steps.py").read_bytes() == before


@pytest.mark.parametrize("command", ["show", "resume", "stop", "cost", "fork --at 0"])
def test_a_thread_that_is_not_there_gets_the_likely_cause(studio, folder, command):
    def advice(thread_id):
        outcome = studio(*command.split(), thread_id)
        assert outcome.code == 2
        return outcome.err

    assert "Go to the project's folder" in advice("first")
    studio("run", "chain.graph.yaml", "--thread", "3f2a9c0d41b7")
    assert 'Did you mean "3f2a9c0d41b7"?' in advice("3f2a")
    assert 'Did you mean "3f2a9c0d41b7"?' in advice("3f2a9c0d41b8")
    assert "that is a graph" in advice("chain.graph.yaml")
    assert str(folder / ".studio" / "studio.db") in advice("other")


def test_a_repeatable_option_takes_commas_too(studio, three):
    assert ids(studio, "--status", "paused, failed") == ["waiting", "broken"]
    assert studio("cost", "--by", "day,model", "--json").json["by"] == ["day", "model"]


def test_threads_are_listed_newest_first_and_can_be_filtered(studio, three):
    listed = [line.split()[:2] for line in studio("threads").out.splitlines()[1:]]

    assert listed == [["waiting", "paused"], ["broken", "failed"], ["done", "completed"]]
    assert ids(studio, "--status", "failed", "--status", "paused", "--limit", "1") == ["waiting"]
    assert ids(studio, "--search", "brok") == ["broken"]
    assert 'Did you mean "paused"?' in studio("threads", "--status", "pasued").err


def test_show_gives_steps_state_and_what_to_do_without_running_any_code(studio, folder, three):
    (folder / "steps.py").unlink()

    shown = studio("show", "waiting")

    assert shown.code == 0
    for part in (
        '2  second   result="first second"',
        "mode: pause",
        "Fine?",
        "resume waiting --choice approve",
    ):
        assert part in shown.out
    assert "Traceback" in studio("show", "broken").out


def test_a_fork_runs_only_what_follows_its_step(studio):
    studio("run", "chain.graph.yaml", "--thread", "t")

    fork = studio("fork", "t", "--at", "1", "--set", "result=other").out.strip()

    assert studio("resume", fork).out == "other second\n"
    assert calls() == ["first", "second", "second"]
    assert studio("show", "t", "--json").json["output"] == "first second"
    assert "Its steps are 0 to 3" in studio("fork", "t", "--at", "9").err


def test_stop_withdraws_a_pause_and_resume_asks_it_again(studio, three):
    stopped = studio("stop", "waiting", "--json")

    assert (stopped.code, stopped.json["status"], stopped.json["pending"]) == (0, "stopped", [])
    assert studio("resume", "waiting").code == 3


def test_cost_adds_up_by_thread(studio):
    studio("run", "paid.graph.yaml", "--thread", "one")
    studio("run", "paid.graph.yaml", "--thread", "three", "--set", "rounds=3")
    price = studio("cost", "one", "--json").json["total"]

    rows = csv.DictReader(studio("cost", "--by", "thread", "--csv").out.splitlines())

    assert price > 0
    assert {row["thread"]: float(row["example_cost"]) for row in rows} == pytest.approx(
        {"one": price, "three": 3 * price}
    )
    assert "stand-in" in studio("cost").out
    assert studio("cost", "nope").code == 2


def test_prune_deletes_nothing_without_a_yes(studio, three):
    assert studio("prune", stdin=b"\n").code == 0
    unanswered = studio("prune")

    assert unanswered.code == 2
    assert "--yes" in unanswered.err
    assert len(ids(studio)) == 3


def test_prune_takes_only_completed_threads_unless_told_otherwise(studio, three):
    assert studio("prune", "--json", stdin=b"y\n").json["deleted"] == ["done"]
    assert studio("prune", "--status", "failed", "--yes", "--json").json["deleted"] == ["broken"]


def test_prune_goes_by_age(studio, three, monkeypatch):
    assert studio("prune", "--older-than", "1", "-y", "--json").json["deleted"] == []

    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert studio("prune", "--older-than", "1", "-y", "--json").json["deleted"] == ["done"]


def test_prune_breaks_no_fork_and_forgets_no_cost(studio):
    studio("run", "paid.graph.yaml", "--thread", "t", "--set", "rounds=2")
    steps = studio("show", "t", "--json").json["history"]
    studio("fork", "t", "--at", next(s["step"] for s in steps if s["node"] == "write"), "--thread", "f")
    spent = studio("cost", "--json").json["total"]

    studio("prune", "--yes")

    assert ids(studio) == ["f"]
    assert studio("resume", "f").out == "Done.\n"
    assert studio("cost", "--json").json["total"] == pytest.approx(spent * 1.5)
