"""The errors that users meet. Each message says where, what, and what to do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal


class StudioError(Exception):
    """The base of every error that Graph Studio raises."""

    _is_final = False


def is_final(error: BaseException) -> bool:
    """Whether another attempt would end the same way, so that a node's `retry` makes none."""
    return isinstance(error, StudioError) and error._is_final


@dataclass(frozen=True)
class Problem:
    """One finding about a graph. An error prevents a run; a warning never does."""

    message: str
    severity: Literal["error", "warning"] = "error"
    node: str | None = None
    field: str | None = None
    edge: int | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part) if self.file else ""
        parts = (
            place,
            "warning" if self.severity == "warning" else "",
            f'node "{self.node}"' if self.node is not None else "",
            self.message,
        )
        return ": ".join(part for part in parts if part)


class GraphError(StudioError):
    """A graph cannot be read, built or run as it stands."""

    def __init__(self, problems: str | Problem | Sequence[Problem]) -> None:
        if isinstance(problems, str):
            problems = Problem(problems)
        self.problems = [problems] if isinstance(problems, Problem) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


class ExpressionError(StudioError):
    """An expression or a template is malformed, or cannot be worked out on this state."""


class StateError(StudioError):
    """A value cannot go into the state, or the state was changed in place."""


class InputError(StudioError):
    """An argument, an input or an answer is not acceptable. Nothing was changed."""


class Forbidden(StudioError):
    """The caller's token does not have the right. Nothing was changed."""


class OverLimit(StudioError):
    """A server has more requests or waiting runs than it takes. Nothing was changed."""

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds


class NotFound(InputError):
    """There is no such thread, pause, step or file."""


class FileTooLarge(InputError):
    """A file is past a limit on bytes, pages, pixels, text, memory or time."""

    _is_final = True


class Conflict(StudioError):
    """The request is sound, but something else happened first."""


class ThreadBusy(Conflict):
    """Another process drives the thread."""


class AlreadyAnswered(Conflict):
    """The pause was answered by someone else, or its deadline has passed."""


class AgentError(StudioError):
    """An agent cannot be asked as it is set up, or its tools cannot be used."""


class StoreError(StudioError):
    """The database cannot be opened, read or written."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, with its leading space; empty if nothing is close."""
    close = get_close_matches(name, list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def install_advice(extra: str) -> str:
    return f'In Graph Studio\'s checkout, run: pip install ".[{extra}]"'
