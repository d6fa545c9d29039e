"""One thread's use of a recordings file: which recording answers a call, and which a new reply becomes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from threading import Lock
from typing import Literal

from studio.agents.recordings.file import RecordingsFile
from studio.agents.recordings.issued import Issued
from studio.agents.recordings.recording import Asked, Recording, place_of
from studio.engine.files import Files
from studio.engine.node_api import NodeAttempt
from studio.engine.records import CallRecord

Mode = Literal["reuse", "fresh", "offline"]


@dataclass(frozen=True)
class Slot:
    """Which of the times that a run makes one request this is."""

    number: int
    place: str


@dataclass(frozen=True)
class _Use:
    node: str  # with its path
    attempt: tuple[str, int] | None = None


class Recorder:
    """A run uses each recording once, so a poll, a loop or a retry gets its replies in their order."""

    handles_misses = False  # offline, a missing recording fails only its node, as that of one check must

    def __init__(
        self, file: RecordingsFile, mode: Mode, repeat: int, input: str, run: str, made: Iterable[CallRecord]
    ) -> None:
        """`run` is the same for all threads of an experiment. `made` are the thread's calls so far."""
        self.file, self.mode, self.repeat, self.input = file, mode, repeat, input
        self._made_by = run if mode == "fresh" else ""
        self._lock = Lock()
        self._used: defaultdict[str, dict[int, _Use]] = defaultdict(dict)
        self.issued = Issued()
        for record in made:
            if "key" in (note := record.get("recording", {})):
                self._used[note["digest"]][note["number"]] = _Use(place_of(record["path"], record["node"]))
            if note.get("offline_only"):
                self.issued.find(note["kind"], note["digest"], record.get("request"), record["result"])

    def claim(self, asked: Asked, attempt: NodeAttempt) -> Slot:
        """Parallel branches come in any order, so each prefers what was recorded at its own place."""
        node = place_of(attempt.path, attempt.node)
        if asked.kind == "tool_list":
            return Slot(1, node)
        known = self.file.replies(asked.digest, self.repeat, self.input)
        with self._lock:
            used = self._used[asked.digest]
            if (attempt.last_failure or {}).get("type") == "ModelError":  # which no replay will meet
                lost = attempt.idempotency_key, attempt.number - 1
                for number in [number for number, use in used.items() if use.attempt == lost]:
                    del used[number]
            place = f"{node} {1 + sum(use.node == node for use in used.values())}"
            own = sorted(n for n, each in known.items() if (each.input, each.place) == (self.input, place))
            number = next(n for numbers in (own, count(1)) for n in numbers if n not in used)
            used[number] = _Use(node, (attempt.idempotency_key, attempt.number))
        return Slot(number, place)

    def release(self, asked: Asked, slot: Slot) -> None:
        """The call has come to nothing."""
        with self._lock:
            self._used[asked.digest].pop(slot.number, None)

    def find(self, asked: Asked, slot: Slot, attempt: NodeAttempt) -> Recording | None:
        known = self._in(asked.digest, slot.number) or self._at_another_turn(asked, slot)
        if known is None or not self.file.has_files_of(known):
            return None
        if self.mode == "offline":
            return known
        if asked.kind == "tool_list" or known.offline_only:
            return None
        if self.mode == "fresh" and known.made_by != self._made_by:
            return None
        if known.failure == "doubtful" or (known.failure == "passing" and not attempt.may_recover):
            return None
        return known if asked.environment.items() <= known.environment.items() else None

    def keep(self, asked: Asked, slot: Slot, new: Recording, attempt: NodeAttempt, files: Files) -> Recording:
        """Gives the recording that the run must go on with, so that a replay goes the same way.

        That is another's, if a thread in another process has recorded the request meanwhile.
        """
        with self.file.changing():
            self.issued.find(asked.kind, asked.digest, asked.parts, new.reply)
            new = self.issued.hidden_in(new)
            # The node cannot turn a failure into a reply any more, nor the other way round.
            if (found := self.find(asked, slot, attempt)) and bool(found.failure) == bool(new.failure):
                return found
            if found and new.failure:
                return new
            old = self._in(asked.digest, slot.number)
            if old is not None and old.says_the_same(new) and self.file.has_files_of(old):
                if not self._made_by or asked.kind == "tool_list":
                    return old
                new = old
            new = new.model_copy(update={"made_by": self._made_by, "own": old is not None and old.own})
            self.file.append([new], files)
        return new

    def _at_another_turn(self, asked: Asked, slot: Slot) -> Recording | None:
        """A case starts at a stand-in's first reply. The run that it came from may have been past it."""
        if self.mode != "offline" or asked.kind != "model" or "turn" not in asked.parts:
            return None
        wanted = self.input, slot.place, self.repeat, asked.part_digests | {"turn": ""}
        known = self.file.all()
        return next(
            (it for it in known if (it.input, it.place, it.repeat, it.parts | {"turn": ""}) == wanted), None
        )

    def _in(self, digest: str, number: int) -> Recording | None:
        return self.file.replies(digest, self.repeat, self.input).get(number)
