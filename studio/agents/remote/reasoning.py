"""Keeping what is left of a model's reasoning out of its reply."""

from __future__ import annotations

import re
from contextlib import suppress

from studio.agents.messages import read_json

_GAP = re.compile(r"\A\s*\n|\A (?=\S)")  # the first line's indentation stays
_END = "</think>"


def without_gap(text: str) -> str:
    """The text that follows reasoning, without the blank lines that set it off."""
    return _GAP.sub("", text) if text.strip() else ""


def after_unopened_reasoning(text: str) -> str:
    """Some chat templates put `<think>` in the prompt, so that the reply holds only the closing tag."""
    before, tag, after = text.partition(_END)
    if not tag or _only_mentions_tag(before, after):
        return text
    with suppress(ValueError):
        read_json(text)
        return text
    return without_gap(after)


def _only_mentions_tag(before: str, after: str) -> bool:
    in_code = before.count("```") % 2 or before.rpartition("\n")[2].replace("```", "").count("`") % 2
    quoted = before.endswith(("'", '"')) and after.startswith(before[-1])
    in_sentence = before.endswith(" ") and not before.rstrip().endswith((".", "!", "?"))
    return bool("<think>" in before or in_code or quoted or (in_sentence and not after.startswith("\n")))
