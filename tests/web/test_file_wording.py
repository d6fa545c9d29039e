"""A file reads as its name and size, alone, within a value, and in a difference."""

import json

import pytest

from studio.text.wording import size_of
from studio.web.debugger.contents import contents_of
from studio.web.diff import changed_lines
from studio.web.values import as_text, as_typed

A = {"name": "a.pdf", "media_type": "application/pdf", "size": 1234, "sha256": "a" * 64}
B = A | {"sha256": "b" * 64}


@pytest.mark.parametrize(
    ("count", "text"),
    [
        (0, "0 bytes"),
        (1, "1 byte"),
        (999, "999 bytes"),
        (1000, "1 kB"),
        (9960, "10 kB"),
        (999_600, "1 MB"),
        (2 * 10**8, "200 MB"),
        (-5, "-5 bytes"),
    ],
)
def test_a_size_is_rounded_to_its_unit(count, text):
    assert size_of(count) == text


def test_a_file_is_worded_for_display_and_whole_for_editing():
    assert as_text(A) == "a.pdf (1.2 kB)"
    assert as_text([A, B]) == "a.pdf (1.2 kB), a.pdf (1.2 kB)"
    assert as_text({"scan": [A, 1]}) == '{"scan": ["a.pdf (1.2 kB)", 1]}'
    assert as_text([A] * 10_000, 20) == "a.pdf (1.2 kB), a.pd…"
    assert json.loads(as_typed({"scan": A})) == {"scan": A}


@pytest.mark.parametrize(
    "value", [[0] * 500, [[]] * 500, {str(n): [n] for n in range(500)}, A | {"size": "big"}]
)
@pytest.mark.parametrize("most", [1, 20, 160])
def test_a_value_without_files_reads_as_it_is_typed(value, most):
    assert as_text(value, most) == as_typed(value, most)


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (None, A, [("+", [A])]),
        (A, B, [("-", [A]), ("+", [B])]),
        ([], [A, B], [("+", [A, B])]),
        ([A], [A, B], [("…", "1 item as before"), ("+", "a.pdf (1.2 kB) #bbbbbb"), ("+", [B])]),
        (A, "gone", [("-", "a.pdf (1.2 kB) #aaaaaa"), ("+", "gone"), ("-", [A])]),
    ],
)
def test_files_of_one_name_and_size_still_differ(old, new, lines):
    assert changed_lines(old, new) == lines


def test_a_message_is_its_text_its_files_and_what_is_neither():
    link = {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}
    parts = [{"type": "text", "text": "Hello"}, {"type": "file", "file": A}, link, {"type": "thinking"}]

    assert contents_of(parts) == ("Hello", [A], [link])
    assert contents_of({"scan": A}) == ('{"scan": "a.pdf (1.2 kB)"}', [A], [])
