"""What people give to a thread: its id, its limits, its input and their edits."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from hashlib import sha256
from time import time
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args
from uuid import UUID, uuid4

from pydantic import BaseModel

from studio.engine.channels import Channels, Mode
from studio.engine.records import EventRecord, StepRecord
from studio.engine.routing import first_moves
from studio.engine.writes import Write, packed, updates_of
from studio.errors import InputError, StateError, StudioError, did_you_mean
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.secrets import in_brief

if TYPE_CHECKING:
    from studio.store.rows import Changes

MAX_ID_LENGTH = 500

IfUnfinished: TypeAlias = Literal["refuse", "queue", "discard"]


class BadValue(InputError, StateError):
    """A person's value does not fit the state."""


@dataclass(frozen=True)
class Options:
    """Settings that a thread keeps until they are given again."""

    max_iterations: int | None = None
    budget: float | Decimal | str | None = None
    breakpoints: Collection[Sequence[str]] | None = None  # each is the subgraph nodes, then the node
    interrupt_before: Sequence[str] | None = None
    interrupt_after: Sequence[str] | None = None
    recordings: dict[str, Json] | None = None  # `file`, `mode` and `repeat`, for this turn alone
    trial: Json = None  # makes a new thread a try of one node
    owner: str | None = None  # of a new thread: the name of the token that starts it
    via: str | None = None  # how a new thread was started
    batch: str | None = None  # that it is a row of
    batch_budget: Decimal | None = None  # which holds for the next run alone
    pins: list[Json] | None = (
        None  # the editor's pinned outputs. A thread that goes on without them loses them.
    )

    def checked(self) -> Changes:
        """Those that are given, as a thread stores them. Raises `InputError`."""
        given: Changes = {}
        if (limit := self.max_iterations) is not None:
            if type(limit) is not int or limit < 1:
                raise InputError(f"max_iterations is {limit!r}. It must be a whole number, 1 or more.")
            given["max_iterations"] = min(limit, 2**63 - 1)  # the most that a database holds
        if self.recordings is not None:
            given["recordings"] = self.recordings
        if self.trial is not None:
            given["trial"] = self.trial
        if self.budget is not None:
            given["budget"] = dollars(self.budget)
        if self.breakpoints is not None:
            given["breakpoints"] = sorted(map(list, self.breakpoints))
        if self.interrupt_before is not None:
            given["interrupt_before"] = list(self.interrupt_before)
        if self.interrupt_after is not None:
            given["interrupt_after"] = list(self.interrupt_after)
        if self.pins is not None:
            given["pins"] = self.pins
        if self.batch is not None:
            given["batch"], given["batch_budget"] = self.batch, self.batch_budget
        return given


NO_OPTIONS = Options()
LIMITS = ("max_iterations", "budget", "interrupt_before", "interrupt_after")  # a fork keeps these


def dollars(budget: object) -> Decimal:
    try:
        amount = Decimal(str(budget))
        if amount.is_finite() and amount >= 0:
            return amount
    except InvalidOperation:
        pass
    raise InputError(f"The budget is {budget!r}. It must be an amount of US dollars, 0 or more.")


def check_if_unfinished(given: object, once: bool) -> None:
    if given not in (known := get_args(IfUnfinished)):
        advice = did_you_mean(str(given), known) or f" Use one of: {', '.join(known)}."
        raise InputError(f"if_unfinished is {given!r:.80}.{advice}")
    if given == "queue" and once:
        raise InputError('if_unfinished "queue" asks for another turn, and `once` for none. Leave one out.')


def thread_name(given: object) -> str:
    if given is None:
        return uuid4().hex[:12]
    name = str(given) if isinstance(given, str | int | UUID) else ""
    if (
        not name.strip()
        or len(name) > MAX_ID_LENGTH
        or any(c < " " or "\ud800" <= c <= "\udfff" for c in name)
    ):
        raise InputError(
            f"{given!r:.80} cannot be a thread's id. Give a line of 1 to {MAX_ID_LENGTH} characters."
        )
    return name


def as_values(given: object, what: str) -> Mapping[str, Json]:
    if isinstance(given, BaseModel):
        return given.model_dump(mode="json")
    if given is None or isinstance(given, Mapping):
        return given or {}
    raise InputError(
        f'{what} is of type {type(given).__name__}. It must be an object, such as {{"channel": 1}}.'
    )


def checked(
    channels: Channels,
    who: str,
    values: object,
    state: Mapping[str, Json],
    mode: Mode,
    variables: Mapping[str, Json] | None = None,
) -> list[Write]:
    try:
        return channels.writes(who, as_values(values, who), state, mode, variables)
    except StateError as error:
        raise BadValue(str(error)) from None
    except StudioError:
        raise
    except Exception as error:  # a reducer's own
        raise BadValue(f"{who} was refused by a reducer: {type(error).__name__}: {error}") from error


def storable(values: Mapping[str, Json]) -> dict[str, Json]:
    """An input as JSON, before it has met any channel."""
    return updates_of(checked(Channels({}), "The input", values, {}, "replace"))


def dropped_input(values: Mapping[str, Json], why: str) -> EventRecord:
    """Keeps in the journal an input that never became a step."""
    data = {"message": f"The input {in_brief(values)} began no turn. {why}", "input": values}
    return {"type": "event", "event": "warning", "path": (), "time": time(), "data": data}


def digest(values: Mapping[str, Json]) -> str:
    """Tells whether a script that is run again gives the same input."""
    return sha256(json.dumps(storable(values), sort_keys=True).encode()).hexdigest()


def first_input(graph: Graph, values: Mapping[str, Json], step: int = 0) -> StepRecord:
    channels = Channels(graph.state)
    writes = checked(channels, "The input", values, {}, "replace")
    if missing := channels.missing(values):
        names = ", ".join(f'"{name}"' for name in missing)
        raise InputError(f"The input lacks {names}, which the graph requires.")
    return input_record(graph, step, writes, {})


def input_record(graph: Graph, step: int, writes: Sequence[Write], seen: Mapping[str, Json]) -> StepRecord:
    defaults = Channels(graph.state).defaults()
    return {
        "type": "input",
        "step": step,
        "time": time(),
        "open": not graph.state,
        "defaults": {name: None if name in seen else value for name, value in defaults.items()},
        "writes": packed(writes, seen),
        "next": first_moves(graph.edges),
    }
