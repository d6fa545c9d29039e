"""A round of tool approvals at the command line."""

import pytest

from tests.agents.tooling import REFUNDS, STEPS, refunds_in
from tests.cli.commands import on_terminal, posix


@pytest.fixture(autouse=True)
def graph(folder):
    (folder / "refunds.graph.yaml").write_text(REFUNDS, encoding="utf-8")
    (folder / "refunds.py").write_text(STEPS, encoding="utf-8")


def test_resume_answers_the_first_of_a_round_and_edits_its_arguments(studio, folder):
    asked = studio("run", "refunds.graph.yaml", "--thread", "t")
    for line in ("amount (editable): 80", "amount (editable): 900", "state.customer: Ada"):
        assert line in asked.err

    for options, words in {
        "--choice approve --set amount=lots": "is not a number",
        "--choice approve --set amount=-1 --set customer=Eve": "minimum of 0",
        "--choice approve --set order=7": "Only these can: amount, note",
        "--set amount=60": "Add --choice approve",
    }.items():
        refused = studio("resume", "t", *options.split())
        assert (refused.code, words in refused.err) == (2, True)

    edited = studio("resume", "t", "--choice", "approve", "--set", "amount=60", "--set", "note=42")
    assert (edited.code, "Ada" in edited.err, refunds_in(folder)) == (3, True, {})
    assert studio("resume", "t", "--choice", "reject").code == 0
    assert refunds_in(folder) == {1: "20.0 ''", 2: "60.0 '42'"}


@posix
def test_the_prompt_goes_through_a_round(folder):
    with on_terminal("run", "refunds.graph.yaml") as screen:
        for shown, typed in (
            ("amount (editable): 80", "amount=60"),
            ("Edited: amount", "amount = -1"),
            ("minimum of 0", "yes"),
            ("amount (editable): 900", "no: too much"),
        ):
            screen.expect(shown)
            screen.expect("approve / reject > ")
            screen.type(typed)
        assert screen.exit_code() == 0
    assert refunds_in(folder) == {1: "20.0 ''", 2: "60.0 ''"}
