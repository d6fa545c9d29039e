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
        ([1, 2], [True, 2], [("-", "1"), ("+", "true"), ("…", "1 item as before")]),
        ({"a": [0]}, {"a": [False]}, [("-", '{"a": [0]}'), ("+", '{"a": [false]}')]),
        (["1"], [1], [("-", '"1"'), ("+", "1")]),
        (["a\nb"], ["a", "b"], [("-", "a"), ("-", "b"), ("+", "a"), ("+", "b")]),
        ("a\r\nb", "a\nb", [("-", "a␍"), ("+", "a"), (" ", "b")]),
        ("a\u200bb", "ab", [("-", "a<U+200B>b"), ("+", "ab")]),
        ([1], [], [("-", "1")]),
        ("1", 1, [("-", '"1"'), ("+", "1")]),
    ],
)
def test_a_change_reads_as_lines_taken_away_and_added(old, new, lines):
    assert changed_lines(old, new) == lines


def test_a_change_deep_in_a_long_text_is_found():
    text = "line\n" * 1_000_000
    assert changed_lines(text + "old", text + "new") == [
        ("…", "999,998 lines as before"),
        (" ", "line"),
        (" ", "line"),
        ("-", "old"),
        ("+", "new"),
    ]


def test_one_change_in_a_long_list_is_all_that_is_marked():
    items = [{"n": number % 7} for number in range(50_000)]
    assert changed_lines([0, *items, 1], [*items[:300], "new", *items[300:], 2]) == [
        ("-", "0"),
        ("…", "300 items as before"),
        ("+", "new"),
        ("…", "49,700 items as before"),
        ("-", "1"),
        ("+", "2"),
    ]


@pytest.mark.parametrize("inside", [lambda text: text, lambda text: [text], lambda text: {"a": {"b": text}}])
@pytest.mark.parametrize("filler", ["word ", "x"])
def test_changes_deep_in_one_long_line_are_shown(inside, filler):
    between = filler * 100_000
    old, new = (inside(f"{between} {word} {between} {word}s {between}") for word in ("cat", "dog"))
    changed = {sign: text for sign, text in changed_lines(old, new) if sign in "-+"}
    assert " cat " in changed["-"] and " cats " in changed["-"]
    assert " dog " in changed["+"] and " dogs " in changed["+"]
    assert len(changed["+"]) < 1000


def test_the_order_of_keys_is_no_change():
    keys = [f"key {number}" for number in range(9)]
    old, new = {"in": dict.fromkeys([*keys, "z"], 1)}, {"in": dict.fromkeys(keys[::-1], 1) | {"z": 2}}
    assert [text.strip() for sign, text in changed_lines(old, new) if sign in "-+"] == ['"z": 1', '"z": 2']


def test_a_vast_change_is_cut_short_and_says_where_the_rest_is():
    lines = changed_lines([], list(range(100_000)))
    assert len(lines) < 100 and "State tab" in lines[-1][1]
