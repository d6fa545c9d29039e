"""The names of cases. Experiments are compared by them, so none depends on a case's place in its file."""

from __future__ import annotations

import json
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path

from studio.errors import Problem
from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.graph.files.from_data import shown_path
from studio.graph.python.references import relative_path
from studio.service.evals.files.model import Case

MAX_NAME_LENGTH = 200
_LONGEST = 60


def one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def name_from_input(case: Case, folder: Path | None = None) -> str:
    """The input in a few words. If that leaves something out, a digest of it follows."""
    paths = {id(value): relative_path(path, folder) for path, value in case.unstored} if folder else {}

    def words(value: Json) -> str:
        if is_file(value):
            return paths.get(id(value), value["name"])
        if isinstance(value, list):
            is_chat = value and all(isinstance(it, dict) and "role" in it for it in value)
            if is_chat and len(value) > 1:
                earlier = json.dumps([message.get("content") for message in value[:-1]])
                return f"{words(value[-1])} #{sha256(earlier.encode()).hexdigest()[:6]}"
            return ", ".join(map(words, value))
        if isinstance(value, dict):
            if value.get("role") == "user" and "content" in value:
                return words(value["content"])
            return ", ".join(f"{key}: {words(value[key])}" for key in sorted(value))
        return value if isinstance(value, str) else json.dumps(value)

    text = words(next(iter(case.input.values())) if len(case.input) == 1 else case.input) or "no input"
    text += f" ({words(case.answers)})" if case.answers else ""
    if len(text) <= _LONGEST and text == one_line(text):
        return text
    digest = sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]
    short = one_line(text)
    return f"{short if len(short) <= _LONGEST else short[: _LONGEST - 10].rstrip() + '…'} #{digest}".strip()


def named(cases: list[Case], folder: Path, problems: list[Problem]) -> list[Case]:
    """The cases, each with a name of its own."""
    taken: dict[str, Case] = {}
    for case in cases:
        message = None
        if len(case.name) > MAX_NAME_LENGTH:
            message = f"A case's name has at most {MAX_NAME_LENGTH} characters."
        elif case.name and (first := taken.setdefault(case.name, case)) is not case:
            where = f"line {first.line}" + (
                f" of {first.file.name}" if first.file and first.file != case.file else ""
            )
            message = f'"{case.name}" is the name of the case at {where} too. Rename one.'
        if message:
            problems.append(Problem(message, file=shown_path(case.file), line=case.line or None))
    result: list[Case] = []
    numbers: dict[str, count[int]] = {}
    for case in cases:
        if not case.name:
            is_unread = case.problem and not case.input
            name = wanted = f"line {case.line}" if is_unread else name_from_input(case, folder)
            while name in taken:
                name = f"{wanted} ({next(numbers.setdefault(wanted, count(2)))})"
            taken[name] = case = replace(case, name=name)
        result.append(case)
    return result
