"""Waits and signals on the command line, and in the batches and evals that it runs."""

import json
import os

import pytest

from tests.cli.commands import on_terminal

GRAPH = """
state: {code: {type: string}, name: {type: string}}
output: code
nodes:
  paid: {kind: wait, signal: payment, into: code, timeout: 7d}
  later: {kind: wait, for: 2d}
  late: {kind: set, values: {code: "'late'"}}
edges: [{from: START, to: paid}, {from: paid, to: later}, {from: paid, to: late, kind: timeout}]
"""

EVAL = """
graph: order.graph.yaml
cases:
  - {name: pays, input: {name: a}, answers: {paid: {value: "007"}}, expected: "007"}
  - {name: never pays, input: {name: b}, expected: late}
checks: {same: output == expected}
min: {same: 1}
"""


@pytest.fixture(autouse=True)
def order(folder):
    (folder / "order.graph.yaml").write_text(GRAPH, encoding="utf-8")


def test_a_run_says_what_it_waits_for_and_takes_a_signal(studio):
    waiting = studio("run", "order.graph.yaml", "--thread", "t")
    assert (waiting.code, "studio signal t payment --value" in waiting.err) == (3, True)

    sent = studio("signal", "t", "payment", "--value", "42", "--json")

    assert (sent.code, json.loads(sent.out)["state"]["code"]) == (3, "42")
    assert '"later" waits until' in studio("threads").out
    assert "--choice" not in studio("show", "t").out
    assert "is kept" in studio("signal", "t", "payment").err


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_is_not_asked_about_a_wait():
    with on_terminal("run", "order.graph.yaml") as screen:
        screen.expect("it goes on by itself")


def test_an_eval_skips_timers_and_takes_signals_from_its_answers(studio, folder):
    (folder / "order.eval.yaml").write_text(EVAL, encoding="utf-8")
    done = studio("eval", "order.eval.yaml")
    assert done.code == 0, done


def test_a_batch_leaves_its_waiting_rows(studio, folder):
    (folder / "rows.csv").write_text("name\na\nb\n", encoding="utf-8")
    done = studio("batch", "order.graph.yaml", "rows.csv", "--out", "out.csv")
    assert (done.code, "wait for a time or a signal" in done.err) == (3, True)


def test_a_value_that_is_malformed_json_is_refused_with_its_line(studio, folder):
    (folder / "order.graph.yaml").write_text(
        GRAPH.replace("code: {type: string}", "code: {type: object}").replace("\"'late'\"", '"{}"'),
        encoding="utf-8",
    )
    (folder / "paid.json").write_text('{\n"amount": 30\n"tax": 6}', encoding="utf-8")
    studio("run", "order.graph.yaml", "--thread", "t")

    sent = studio("signal", "t", "payment", "--value", "@paid.json")

    assert (sent.code, "line 3" in sent.err) == (2, True), sent
