"""Checks and comparisons as whole experiments meet them."""

import asyncio
from contextlib import closing

import pytest

from studio.service.evals import reading
from studio.service.evals.comparison import compare
from studio.service.evals.experiments import Evals
from studio.service.evals.files.reading import read_eval
from studio.service.evals.parting import first_difference
from studio.service.in_process import InProcess
from tests.agents.loopback import Loopback
from tests.service.evals.scored import Bench

GRAPH = """
    output: reply
    agents: {writer: {model: scripted, replies: [Sorry.]}}
    nodes: {write: {kind: llm, agent: writer, prompt: "Answer {{ ticket }}", into: reply}}
    edges: [{from: START, to: write}, {from: write, to: END}]
"""
EVAL = """
    graph: a.graph.yaml
    cases: [{name: crash, input: {ticket: It crashed.}}]
    checks:
      polite: {judge: reviewer, rubric: It is polite.}
      short: {call: "checks.py:short"}
    agents: {reviewer: {model: "openai:gpt-5.4-mini", base_url: URL/v1}}
"""
CHECKS = """
    import time

    def limit():
        return 10

    def short(output):
        time.sleep(0.05)
        return len(output) < limit()
"""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-loopback")
    with Loopback() as loopback:
        loopback.will(*['{"reason": "Fine.", "verdict": "pass"}'] * 3)
        yield loopback


@pytest.fixture
def experiment(tmp_path, server):
    """Runs one with these texts replaced in the files, and gives it with its cases."""
    bench = Bench(tmp_path)

    async def run(mode, edits):
        for name, text in {"a.graph.yaml": GRAPH, "checks.py": CHECKS, "a.eval.yaml": EVAL}.items():
            for was, now in {"URL": server.url, **edits}.items():
                text = text.replace(was, now)
            path = bench.write(name, text)
        evals = Evals(InProcess(bench.database))
        done = await evals.wait(await evals.start(read_eval(path), mode=mode))
        return done, reading.cases(bench.database, done)

    def experiment(edits=(), mode="reuse"):
        return asyncio.run(run(mode, dict(edits)))

    experiment.database = bench.database
    with closing(bench.database):
        yield experiment


def test_a_verdict_is_paid_for_only_when_the_output_changes(experiment, server):
    first = experiment()
    assert not compare(first, experiment({"Answer": "Reply to"})).moved
    assert len(server.requests) == 1
    (case,) = compare(first, experiment({"Sorry.": "We are so very sorry."})).moved
    assert (len(server.requests), case.checks["short"].change) == (2, "broke")
    parting = first_difference(experiment.database, case.old.thread_id, case.new.thread_id)
    assert (parting.node, parting.new.reply) == ("write", "We are so very sorry.")


def test_a_judge_with_no_recording_fails_alone_and_shows_the_difference(experiment, server):
    experiment()
    _, (case,) = experiment({"is polite": "is brief"}, "offline")
    assert (case.scores["short"].value, case.scores["polite"].outcome) == (1, "error")
    assert (
        "It is brief." in case.scores["polite"].reason and "ended before" not in case.scores["polite"].reason
    )
    assert len(server.requests) == 1


def test_another_judge_or_an_edited_helper_of_a_function_is_another_check(experiment):
    first = experiment()
    commented = experiment({"import time": "import time  # for a wait"})
    assert [check.rule for check in compare(first, commented).checks] == ["same", "same"]
    found = compare(first, experiment({"return 10": "return 1", "gpt-5.4-mini": "gpt-5.4"}))
    assert ([check.rule for check in found.checks], found.moved) == (["changed", "changed"], [])
