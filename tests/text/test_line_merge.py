import random

import pytest

from studio.text.line_merge import Clash, hunks, merge_lines

STEPS = "def a(state):\n    return 1\n\n\ndef b(state):\n    x = 1\n    return 2\n"
C, D = (f"\n\ndef {name}(state):\n    pass\n" for name in "cd")


def merged(mine, theirs, base=STEPS):
    result = merge_lines(base, mine, theirs)
    assert result.clashes == []
    return result.text


def test_changes_to_neighbouring_lines_are_both_kept():
    mine, theirs = STEPS.replace("x = 1", "x = 9"), STEPS.replace("return 2", "return x")
    assert merged(mine, theirs) == merged(theirs, mine) == mine.replace("return 2", "return x")


def test_the_same_change_on_both_sides_is_made_once():
    both = STEPS.replace("x = 1", "x = 1\n    y = 2")
    assert merged("import os\n" + both, both + C) == "import os\n" + both + C


def test_functions_that_both_sides_add_at_the_end_are_both_kept():
    assert merged(STEPS + C, STEPS + D) == STEPS + C + D


def test_a_line_added_to_the_last_function_stays_in_it():
    longer = STEPS + "    # more\n"
    assert merged(longer, STEPS + C) == merged(STEPS + C, longer) == longer + C


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (STEPS.replace("x = 1", "x = 2"), STEPS.replace("x = 1", "x = 3")),
        (STEPS.replace("x = 1", "x = 2"), STEPS.replace("    x = 1\n", "")),
        (STEPS + "    y = 1\n", STEPS + "    y = 2\n"),
        (STEPS + C, STEPS + C.replace("pass", "return {}")),
        (STEPS + "    y = 1\n", STEPS.partition("\n\ndef b")[0]),
    ],
    ids=["one line", "removed line", "one place", "one name", "removed function"],
)
def test_true_conflicts_are_reported_from_either_side(mine, theirs):
    assert merge_lines(STEPS, mine, theirs).clashes and merge_lines(STEPS, theirs, mine).clashes


def test_a_file_that_is_empty_halfway_through_a_save_does_not_remove_my_lines():
    result = merge_lines(STEPS, STEPS + C, "")
    assert result.clashes and result.text == STEPS + C


@pytest.mark.parametrize(
    ("keep", "lines"), [("mine", "x = 2"), ("theirs", "x = 3"), ("both", "x = 2\n    x = 3")]
)
def test_a_choice_settles_only_its_own_lines(keep, lines):
    mine, theirs = "import os\n" + STEPS.replace("x = 1", "x = 2"), STEPS.replace("x = 1", "x = 3") + C
    [clash] = merge_lines(STEPS, mine, theirs).clashes
    assert (clash, clash.line) == (Clash(("    x = 2",), ("    x = 3",)), 7)

    result = merge_lines(STEPS, mine, theirs, {clash: keep})
    assert (result.text, result.clashes) == ("import os\n" + STEPS.replace("x = 1", lines) + C, [])


def test_lines_added_beside_a_clash_are_no_part_of_it():
    mine, theirs = (
        STEPS.replace("a(state)", "a(mine)"),
        "import os\n\n" + STEPS.replace("a(state)", "a(s, ctx)"),
    )
    result = merge_lines(STEPS, mine, theirs)
    assert result.clashes == [Clash(("def a(mine):",), ("def a(s, ctx):",))]
    assert result.text == "import os\n\n" + mine


def edited(lines, side, pick):
    lines = list(lines)
    for number in range(pick.randrange(4)):
        at = pick.randrange(len(lines) + 1)
        lines[at : at + pick.randrange(3)] = [f"{side} line {number}{n}" for n in range(pick.randrange(3))]
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(10))
def test_no_line_that_either_side_wrote_is_lost_or_doubled(seed):
    pick = random.Random(seed)
    for _ in range(200):
        lines = [pick.choice(["", "    pass", f"line {n}"]) for n in range(12)]
        base, mine, theirs = "\n".join(lines), edited(lines, "m", pick), edited(lines, "t", pick)
        choices = dict.fromkeys(merge_lines(base, mine, theirs).clashes, "both")
        result = merge_lines(base, mine, theirs, choices).text.split("\n")
        for side, text in (("m", mine), ("t", theirs)):
            written = [line for line in text.split("\n") if line.startswith(side)]
            assert [line for line in result if line.startswith(side)] == written
        for hunk in reversed(hunks(base, mine)):
            lines[hunk.start : hunk.end] = hunk.lines
        assert "\n".join(lines) == mine
