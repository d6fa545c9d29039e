import pytest

from studio.web.diff import changed_lines


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (None, 1, [("+", "1")]),
        (1, None, [("-", "1"), ("+", "null")]),
        (1, True, [("-", "1"), ("+", "true")]),
        ("a\nb", "a\nc", [(" ", "a"), ("-", "b"), ("+", "c")]),
        ([1, 2], [1, 2, "x"], [("…", "2 items as before"), ("+", "x")]),
        ({"a": 1, "b": 2}, {"a": 1, "b": 3}, [("-", '{"b": 2}'), ("+", '{"b": 3}')]),
        ({"a": 1, "b": 2}, {"a": 1}, [("-", '{"b": 2}')]),
        ("", "", [("…", "written, but the same as before")]),
        (None, "", [("+", '""')]),
        (None, [], [("+", "[]")]),
        ("1", 1, [("-", '"1"'), ("+", "1")]),
    ],
)
def test_a_change_reads_as_lines_taken_away_and_added(old, new, lines):
    assert changed_lines(old, new) == lines


def test_a_change_deep_in_a_long_text_is_found():
    text = "line\n" * 1_000_000
    assert changed_lines(text + "old", text + "new") == [
        ("…", "5,000,000 characters as before"),
        ("-", "old"),
        ("+", "new"),
    ]


def test_a_vast_change_is_cut_short_and_says_where_the_rest_is():
    lines = changed_lines([], list(range(100_000)))
    assert len(lines) < 100 and "State tab" in lines[-1][1]
