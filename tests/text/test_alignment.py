from functools import cache
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from studio.text.alignment import aligned


def matched(old, new):
    """How much is called the same, after checking that it is, and that nothing is left out."""
    stretches = aligned(old, new)
    assert [at for each in stretches for at in each.old] == list(range(len(old)))
    assert [at for each in stretches for at in each.new] == list(range(len(new)))
    same = [each for each in stretches if each.is_same]
    assert all(old[a.start : a.stop] == new[b.start : b.stop] for _, a, b in same)
    return sum(len(each.old) for each in same)


@cache
def most_in_common(old, new):
    if not old or not new:
        return 0
    if old[0] == new[0]:
        return 1 + most_in_common(old[1:], new[1:])
    return max(most_in_common(old[1:], new), most_in_common(old, new[1:]))


@given(st.text("abcd", max_size=12), st.text("abce", max_size=12))
def test_the_fewest_changes_are_found(old, new):
    assert matched(old, new) == most_in_common(old, new)


def test_many_changes_in_a_list_that_repeats_itself_leave_the_rest_unmarked():
    old = Random(1).choices(range(10), k=60_000)
    new = [item for at, item in enumerate(old) if at % 100]
    assert matched(old, new) > 0.99 * len(new)


def test_sequences_with_little_in_common_are_given_up_on_and_never_called_the_same():
    old, new = (Random(seed).choices(range(50), k=50_000) for seed in (1, 2))
    assert matched(old, new) < 25_000
