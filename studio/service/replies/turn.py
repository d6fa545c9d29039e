"""One turn of a thread, as the person who sent its message may see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.runtime.run import Pause
from studio.service.rights import Caller
from studio.store.listing import Summary

Status: TypeAlias = Literal["running", "completed", "paused", "stopped", "failed", "crashed", "discarded"]

NO_REPLY = "The run has finished without a reply."
_WAITS = {"timer": "The run waits for a set time.", "signal": "The run waits for a signal."}
_HALTS = {
    "failed": "The run failed.",
    "crashed": "The run was cut off.",
    "stopped": "The run was stopped.",
    "discarded": "A later message took this one's place.",
}
_STOPS = {
    "rejected": "A person rejected this, so the run has stopped.",
    "expired": "Nobody answered in time, so the run has stopped.",
    "budget": "The run has used up its budget, and has stopped.",
}


@dataclass(frozen=True)
class Usage:
    """Of all the turn's model calls, those of inner agents and failed attempts included."""

    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Turn:
    thread_id: str
    after: int  # the turn's input is the first one after this record
    status: Status = "running"
    said: str = ""  # the person's message
    files: Sequence[FileValue] = ()  # and its files
    text: str = ""  # the reply; while the turn runs, as much of it as may be shown
    output: Json = None  # the reply as a value, once the turn has completed
    reply_files: Sequence[FileValue] = ()  # in that value, or attached to the message whose text it is
    asides: str = ""  # what was shown as `text`, and then turned out to lead up to a call of a tool
    notice: str = ""  # for any reader, why there is no reply
    detail: str = ""  # for whoever looks after the graph, why it failed or stopped
    waits_for: str | None = None  # of a paused turn: "person", "timer" or "signal"
    usage: Usage = Usage()  # counted once the turn is at rest

    @property
    def is_over(self) -> bool:
        """Whether it can never change again. One that failed or stopped can still be resumed."""
        return self.status in ("completed", "discarded")

    def told_to(self, caller: Caller) -> str:
        """Why there is no reply. The cause may quote inner agents, so it is for those who may view runs."""
        return f"{self.notice} {self.detail}".strip() if caller.may("view") else self.notice


def waits_for(pending: Sequence[Pause]) -> str:
    kinds = {pause.kind for pause in pending}
    return min(kinds) if kinds and kinds <= _WAITS.keys() else "person"


def notice_of(status: Status, reason: str | None = None, awaited: str | None = None) -> str:
    if status == "paused":
        return _WAITS.get(awaited or "", "The run waits for a person.")
    return (_STOPS.get(reason or "") if status == "stopped" else None) or _HALTS.get(status, "")


def status_of(thread: Summary) -> Status:
    """That of the thread's unfinished turn."""
    match thread.status:
        case "paused" | "stopped" | "failed" | "crashed" as status:
            return status
    return "stopped" if thread.is_at_rest else "running"
