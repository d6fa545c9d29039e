"""Comparing two experiments, and summing up one."""

from dataclasses import replace
from decimal import Decimal

import pytest

from studio.service.evals.chance import sign_test
from studio.service.evals.comparison import compare, unstable
from studio.service.evals.results import CaseResult, CheckResult, Experiment, Score
from studio.service.evals.summary import Effort, summary


def run(name, value, repeat=1, **more):
    """`value` is the score of the check "label", those of several checks, or `None` if it is unscored."""
    values = {} if value is None else value if isinstance(value, dict) else {"label": value}
    scores = {check: it if isinstance(it, Score) else Score(it) for check, it in values.items()}
    made = CaseResult(name, repeat, "completed", f"{name}-{repeat}", {"q": name}, "yes", "yes", scores)
    return replace(made, **more)


def scored(runs, number=1, **rules):
    checks = [CheckResult(name, "expression", rule, 1, 0) for name, rule in (rules or {"label": "x"}).items()]
    repeats, done = max((it.repeat for it in runs), default=1), sum(bool(it.scores) for it in runs)
    begun = "a.eval.yaml", number, None, "a.graph.yaml", "v", 0.0, "finished"
    return Experiment(*begun, repeats, len(runs), done, checks, False, Decimal(0)), runs


def of_values(old, new):
    return compare(*(scored([run(f"c{at}", it) for at, it in enumerate(side)]) for side in (old, new)))


@pytest.mark.parametrize(
    ("up", "down", "p"), [(0, 0, 1), (1, 0, 1), (3, 1, 10 / 16), (0, 5, 2 / 32), (9, 1, 22 / 1024), (4, 4, 1)]
)
def test_the_sign_test_is_exact(up, down, p):
    assert sign_test(up, down) == p


def test_the_sign_test_takes_many_cases():
    assert sign_test(1044, 956) == pytest.approx(0.0517, abs=0.0002)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ([0, 0, 0, 1, 1], [1, 1, 1, 0, 1], "3 mended, 1 broke: may be chance"),
        ([1] * 5, [0] * 5, "5 broke: may be chance"),
        ([1] * 6, [0] * 6, "6 broke: unlikely to be chance"),
        ([0.2, 1], [0.9, 0.5], "1 better, 1 worse: may be chance"),
        ([0.3, 0], [0.1 + 0.2, 0], "no case changed"),
        ([], [], "no case to compare"),
    ],
)
def test_a_change_is_put_in_words(old, new, words):
    (check,) = of_values(old, new).checks
    assert (check.words, check.may_be_chance) == (words, "may be" in words)


def test_cases_that_broke_come_first():
    found = of_values([0, 1, 1, 0.5], [1, 1, 0, 0.25])
    assert [(it.name, it.change) for it in found.moved] == [
        ("c2", "broke"),
        ("c3", "worse"),
        ("c0", "mended"),
    ]
    assert (found.checks[0].old, found.checks[0].new, found.notes) == (2.5 / 4, 2.25 / 4, [])


def test_repeats_of_a_case_count_once():
    old, new = ([run("a", value, repeat) for repeat in range(1, 21)] for value in (0, 1))
    (check,) = compare(scored(old), scored(new)).checks
    assert (check.mended, check.p, check.may_be_chance) == (["a"], 1, True)


def test_with_repeats_the_runs_that_show_the_change_are_paired():
    old, new = [run("a", 1), run("b", 1)], [run("a", 1), run("a", 0, 2), run("b", 1), run("b", 1, 2)]
    found = compare(scored(old), scored(new, 2))
    (case,) = found.moved
    assert (case.change, case.old.thread_id, case.new.thread_id) == ("worse", "a-1", "a-2")
    assert found.unstable == unstable(new) == {"a": ["label"]}
    assert "experiment 2 has 2" in found.notes[0]


def test_only_like_cases_are_compared():
    old = [run(name, 0) for name in ("kept", "gone", "asked", "wanted", "late")]
    new = [
        run("late", None),
        run("new", 1),
        run("kept", 0),
        run("asked", 1, input={}),
        run("wanted", 1, expected="no"),
    ]
    found = compare(scored(old), scored(new, 2))
    assert [case.change for case in found.cases] == [
        "unscored",
        "added",
        "same",
        "edited",
        "edited",
        "removed",
    ]
    assert (found.checks[0].new, found.checks[0].paired, found.moved) == (0, 1, [])
    assert found.notes[0] == "Experiment 2 is unfinished: 4 of 5 runs scored."
    assert "2 cases with a changed input or expected value" in found.notes[1]


def test_only_like_checks_are_compared():
    old = scored(
        [run("a", {"up": 0, "down": 1, "eased": 0, "gone": 1})], up="x", down="x", eased="x", gone="x"
    )
    new = scored([run("a", {"up": 1, "down": 0, "eased": 1, "new": 1})], up="x", down="x", eased="y", new="x")
    found = compare(old, new)
    assert [(it.rule, it.old, it.new, it.moved) for it in found.checks[2:]] == [
        ("changed", 0, 1, False),
        ("added", None, 1, False),
        ("removed", 1, None, False),
    ]
    assert (found.cases[0].change, list(found.cases[0].checks)) == ("mixed", ["up", "down"])


def test_a_case_that_failed_does_not_make_an_experiment_cheap():
    def took(name, amount, **more):
        return run(name, 1, cost=Decimal(amount), seconds=amount, calls=2, reused=1, **more)

    old = [took("a", 1), took("b", 2), took("c", 6), took("long", 100)]
    found = compare(scored(old), scored([*old[:3], took("long", 0, status="failed")]))
    assert found.old_effort == found.new_effort == Effort(Decimal(3), 2, 8, 4)
    assert summary(*scored([took("a", 1), run("unpriced", 1)])).effort.cost is None


def test_a_summary_tells_faults_from_wrong_answers():
    values = 1, 1, 0.5, 0, Score(0, "not_run"), Score(0, "error"), Score(0, "no_verdict"), None
    (check,) = summary(*scored([run(f"c{at}", it) for at, it in enumerate(values)])).checks
    assert check.words == "2 of 7 passed, 1 in part, 1 wrong, 1 did not run, 1 error, 1 with no verdict"
    assert check.mean == 2.5 / 7
