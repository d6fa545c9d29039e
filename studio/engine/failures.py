"""A node's failure, as its handler, the journal and people see it."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from pathlib import Path
from time import time
from traceback import StackSummary, TracebackException

from studio.engine.values import FrozenDict
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode, Node, Retry

_NOT_THE_USERS = (str(Path(__file__).parents[1]), str(Path(asyncio.__file__).parent), threading.__file__)
MAX_TEXT = 20_000
MAX_ASKED_WAIT = 600  # seconds
_FOR_HANDLERS = ("node", "type", "message", "status", "body")


class DetailedError(StudioError):
    """An error with `details`, which are stored with the failure beside its message."""

    def __init__(self, message: str, **details: Json) -> None:
        super().__init__(message)
        self.details = details


class NodeTimeout(StudioError, TimeoutError):
    """An attempt ran past its node's `timeout`."""

    def __init__(self, node: str, seconds: float) -> None:
        super().__init__(
            f'Node "{node}" ran past its timeout of {seconds:g} s. To allow more, raise its `timeout`.'
        )


def retry_wait(retry: Retry, failures: int, asked: float = 0) -> float:
    """Seconds before the next attempt; a day at most. `asked` is the failure's `retry_after`."""
    try:
        wait = min(retry.wait * retry.backoff ** (failures - 1), 86_400)
    except OverflowError:
        wait = 86_400 if retry.wait else 0
    return max(wait, min(asked, MAX_ASKED_WAIT))


def remaining(wait: float, since: float) -> float:
    """The seconds left of a wait that began at `since`. Never more than `wait`, even if the clock moved."""
    return min(max(since + wait - time(), 0), wait)


def clipped(text: str, most: int = MAX_TEXT) -> str:
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}\n…\n{text[-half:]}"


def describe(node: str, error: BaseException, redact: Callable[[str], str]) -> dict[str, Json]:
    """An error as `node`, `type` and `message`, with a `traceback` if the user's code has a part in it."""
    try:
        message = f"The node exited with code {error.code}." if isinstance(error, SystemExit) else str(error)
    except Exception:
        message = ""
    if isinstance(error, AttributeError) and type(error.obj) is FrozenDict and error.name in error.obj:
        message = f'An object in the state is a dict. Write ["{error.name}"] instead of .{error.name}.'
    kind = "TimeoutError" if isinstance(error, NodeTimeout) else type(error).__name__
    described = {"node": node, "type": kind, "message": clipped(redact(message))}
    if isinstance(error, DetailedError):
        described |= error.details
    report = TracebackException.from_exception(error)
    part: TracebackException | None = report
    while part is not None:
        part.stack = StackSummary.from_list(
            [f for f in part.stack if not f.filename.startswith(_NOT_THE_USERS)]
        )
        part = part.__cause__ or part.__context__
    if report.stack:
        described["traceback"] = clipped(redact("".join(report.format())))
    return described


def for_handler(error: dict[str, Json], node: Node) -> dict[str, Json]:
    """What a handler reads as `error`. That of an `http` node has a status and a body even with no reply."""
    seen = {key: error[key] for key in _FOR_HANDLERS if key in error}
    if isinstance(node, HttpNode):
        seen |= {"status": error.get("status"), "body": error.get("body")}
    return seen


def headline(error: dict[str, Json], cause: BaseException | None = None) -> str:
    node, message = f'Node "{error["node"]}"', str(error["message"])
    if message.startswith(node):
        return message
    if isinstance(cause, StudioError):
        return f"{node} failed: {message}"
    return f"{node} failed: {error['type']}" + (f": {message}" if message else "")
