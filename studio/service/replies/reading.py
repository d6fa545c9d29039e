"""Working a thread's turns out from its journal. Every method blocks on the database."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from studio.engine.parts import files_of, text_of
from studio.engine.records import STEPS, Path, Record, StepRecord
from studio.engine.replay import replay
from studio.engine.values import State, thaw
from studio.engine.writes import Write, updates_of
from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in, is_file
from studio.graph.kinds import ApprovalNode, LlmNode
from studio.runtime import versions
from studio.runtime.reading import ThreadReader
from studio.runtime.unpatching import Numbered, Unpatcher
from studio.service.replies.conversation import conversation_of
from studio.service.replies.intake import Intake
from studio.service.replies.speakers import reply_channel, speaker
from studio.service.replies.turn import NO_REPLY, Turn, Usage, notice_of, status_of, waits_for
from studio.store import ledger, rows
from studio.store.listing import Summary

# An agent may say "Let me look that up" and then call a tool. Only the end of its message tells, so the
# beginning is held back for as long as such remarks usually are.
HELD_CHARACTERS = 200


@dataclass
class _Open:
    """What is known of a turn that is not over."""

    turn: Turn
    last_visit: int  # before the turn. Cursors are numbered in order, and so are the visits in the ledger.
    is_first: bool  # no turn has completed before it
    has_written: bool = False  # to the reply's channel
    added: list[Json] = field(default_factory=list)  # the items that it put in that channel
    heard: str = ""  # of the model call that is going on


class TurnReader:
    """Is given a thread's records in order, from the one after `after`."""

    def __init__(self, threads: ThreadReader, thread_id: str, after: int) -> None:
        self._threads, self._thread_id, self._seq = threads, thread_id, after
        with threads.database.read() as connection:
            self._row = row = rows.require(connection, thread_id)
            self._graph = versions.pinned(threads.database, connection, row).graphs[0]
            self._progress = Unpatcher(thread_id).progress_before(connection, row, after + 1)
        self._open: _Open | None = None
        self._over: list[tuple[Turn, range]] = []  # each with its visits

    def read(self, records: Iterable[Numbered]) -> None:
        for seq, record in records:
            self._seq, last_visit = seq, self._progress.last_id
            is_first = record["type"] == "input" and not self._progress.readable(None)
            change = replay(self._progress, record)
            if record["type"] == "version":
                self._graph = self._threads.bundle(self._thread_id, record["version"]).graphs[0]
            elif record["type"] == "input" and change is not None:
                self._open = _Open(self._begun(seq, change[1]), last_visit, is_first)
            elif self._open is not None and record["type"] in STEPS and change is not None:
                self._step(self._open, record, *change)
            elif self._open is not None:
                self._note(self._open, record)

    def turns(self, thread: Summary | None, *, with_usage: bool = True) -> list[Turn]:
        """Those read so far. `thread` is the summary that goes with the last record, if that is known."""
        found = list(self._over)
        if self._open is not None:
            found.append((self._standing(self._open.turn, thread), self._visits(self._open)))
        elif not found or (thread is not None and thread.status != "completed"):
            # Its input waits for a reducer in Python, or was refused by it.
            found.append((self._standing(Turn(self._thread_id, self._seq), thread), range(0)))
        if not with_usage or all(turn.status == "running" for turn, _ in found):
            return [turn for turn, _ in found]
        with self._threads.database.read() as connection:
            entries = ledger.entries(connection, self._thread_id)
        return [replace(turn, usage=_usage(entries, visits)) for turn, visits in found]

    def _begun(self, seq: int, writes: Sequence[Write]) -> Turn:
        turn = Turn(self._thread_id, seq - 1)
        with suppress(InputError):  # the graph takes no message
            said, files = Intake.of(self._graph).said(thaw(updates_of(writes)))
            return replace(turn, said=said, files=files)
        return turn

    def _step(self, it: _Open, step: StepRecord, seen: State, writes: Sequence[Write], now: State) -> None:
        if step["type"] == "discard":
            self._close(it, status="discarded", text="", notice=notice_of("discarded"))
            return
        name, path = reply_channel(self._graph), tuple(step.get("path", ()))
        if name is None or _is_in_subgraph(path):
            return
        for channel, operation, value, _ in writes:
            if channel == name:
                it.has_written = True
                it.added += _new_items(operation, value, seen.get(name), now.get(name))
        node = self._graph.nodes.get(step.get("node", ""))
        if isinstance(node, ApprovalNode) and not path and _is_rejection(step):
            it.added = []
            if name in (*node.show, *node.edit):
                it.has_written = it.is_first = False

    def _note(self, it: _Open, record: Record) -> None:
        if record["type"] == "end" and record["data"]["status"] == "completed":
            output, files = map(thaw, self._reply(it))
            it.turn = replace(it.turn, reply_files=files)
            text = _as_text(output)
            self._close(it, status="completed", text=text, output=output, notice="" if text else NO_REPLY)
        elif record["type"] == "event" and record["event"] == "token":
            node = self._speaker(record.get("node", ""), record["path"])
            if node is not None and node.agent == record["data"]["agent"]:
                it.heard += record["data"]["text"]
                if len(it.heard) > HELD_CHARACTERS or not self._graph.agents[node.agent or ""].tools:
                    it.turn = replace(it.turn, text=it.heard)
        elif record["type"] == "call":
            if record["name"][0] == "model" and record["result"].get("tool_calls"):
                aside = f"{it.turn.text}\n\n" if it.turn.text else ""
                it.heard, it.turn = "", replace(it.turn, text="", asides=it.turn.asides + aside)
        elif rows.kind_of(record) in ("begin", "end", "failure", "node_retry"):
            it.heard, it.turn = "", replace(it.turn, text="")

    def _speaker(self, name: str, path: Path) -> LlmNode | None:
        if path or name in (self._row.interrupt_after or ()):
            return None
        return speaker(self._graph, self._progress, name)

    def _reply(self, it: _Open) -> tuple[Json, list[FileValue]]:
        """The reply, and the files that come with it."""
        if (name := reply_channel(self._graph)) is None:
            return None, []
        value, channel = self._progress.readable(None).get(name), self._graph.state.get(name)
        if name == conversation_of(self._graph) or (channel is not None and channel.type == "messages"):
            replies = (each for each in reversed(value or ()) if _is_reply(each) and each in it.added)
            contents = (each["content"] for each in replies)
            return next(((text_of(content), files_of(content)) for content in contents), (None, []))
        return (value, list(files_in(value))) if it.has_written or it.is_first else (None, [])

    def _close(self, it: _Open, **changes: Json) -> None:
        self._over.append((replace(it.turn, **changes), self._visits(it)))
        self._open = None

    def _visits(self, it: _Open) -> range:
        return range(it.last_visit + 1, self._progress.last_id + 1)

    def _standing(self, turn: Turn, thread: Summary | None) -> Turn:
        if thread is None or (status := status_of(thread)) == "running":
            return turn
        awaited = waits_for(self._threads.pending(self._thread_id)) if status == "paused" else None
        detail = (thread.detail or thread.reason or "") if status != "paused" else ""
        notice = notice_of(status, thread.reason, awaited)
        return replace(turn, status=status, text="", notice=notice, detail=detail, waits_for=awaited)


def _is_in_subgraph(path: Path) -> bool:
    """A map adds its name and an index to the path, and a subgraph only its name."""
    return 2 * sum(isinstance(part, int) for part in path) != len(path)


def _is_rejection(step: StepRecord) -> bool:
    routes = (route for _, _, _, route, _ in step.get("next", ()))
    return "reject" in (step.get("carry", {}).get("choice"), *routes)


def _new_items(operation: str, value: Json, old: Json, new: Json) -> list[Json]:
    if operation in ("append", "extend"):
        return [value] if operation == "append" else list(value)
    if not isinstance(new, list):
        return []
    old = old if isinstance(old, list) else []
    return new[len(old) :] if new[: len(old)] == old else [each for each in new if each not in old]


def _is_reply(message: Json) -> bool:
    is_assistants = isinstance(message, dict) and message.get("role") in ("assistant", "ai", "model")
    return is_assistants and "content" in message and not message.get("tool_calls")


def _as_text(output: Json) -> str:
    if output is None or isinstance(output, str):
        return output or ""
    if is_file(output):
        return str(output["name"])
    if _is_reply(output):
        return text_of(output["content"])
    return json.dumps(output, ensure_ascii=False, indent=2)


def _usage(entries: Sequence[ledger.Entry], visits: range) -> Usage:
    its = [entry for entry in entries if entry.visit in visits]
    return Usage(
        sum(entry.input_tokens for entry in its),
        sum(entry.cached_tokens for entry in its),
        sum(entry.output_tokens for entry in its),
    )
