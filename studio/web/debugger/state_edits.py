"""Opens the dialog for editing state, on the run as it stands or on a fork after one of its steps."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Sequence
from typing import Protocol

from studio.engine.records import Path
from studio.runtime.edit_effects import Effects, effects_of
from studio.runtime.editing import Edit
from studio.runtime.trace.visits import Entry
from studio.service.studio import Studio
from studio.service.traces import LiveTrace
from studio.web.debugger.edit_form import EditForm
from studio.web.debugger.parts import Part, parts_near
from studio.web.kit import Switch
from studio.web.kit.kept_text import Kept, Key, kept_texts

_EDIT = (
    "When the run goes on, the steps still to come read the new values. Finished steps do not run again. "
    "The edit becomes a step."
)
_EDIT_WHEN_OVER = (
    "This run has no steps left, so nothing runs on the new values. "
    "Save changes only its stored state, from which another turn would begin."
)
_FORK = "A new run goes on from here, without running or paying for the earlier steps again."
_FORK_WHEN_OVER = "No step comes after this one. The fork is a copy with your values, and runs nothing."


class Fork(Protocol):
    def __call__(self, step: int, edits: Sequence[Edit], /, *, latest: bool = True) -> Awaitable[None]: ...


def _key(run: LiveTrace, step: int | None) -> Key:
    return "state", run.thread_id, "" if step is None else str(step)


def _typed_in(key: Key) -> list[Path]:
    return [tuple(json.loads(each[len(key)])) for each in kept_texts().held if each[: len(key)] == key]


def left_open(run: LiveTrace, left: Sequence[Kept]) -> list[int | None]:
    """The steps whose dialogs an earlier page left with edits in them. `None` is for the run as it stands."""
    steps = {each.key[2] for each in left if each.key[:2] == ("state", run.thread_id)}
    return [int(step) if step else None for step in steps]


async def edit_now(studio: Studio, run: LiveTrace, near: Path, fork: Fork) -> None:
    async def save(edits: list[Edit]) -> None:
        await studio.runs.update_state(run.thread_id, {}, more=edits)

    def reread(paths: Sequence[Path]) -> list[Part]:
        return parts_near(studio.threads.progress(run.thread_id), run.bundles[run.trace.version], *paths)

    def recheck() -> Effects:
        return effects_of(studio.database, run.thread_id)

    key = _key(run, None)
    parts = parts_near(run.trace.progress, run.bundles[run.trace.version], near, *_typed_in(key))
    effects = await asyncio.to_thread(recheck)
    EditForm(
        "Edit state",
        lambda effects: _EDIT_WHEN_OVER if effects.is_over else _EDIT,
        "Save",
        parts,
        near,
        key=key,
        effects=effects,
        use=save,
        fork=fork,
        reread=reread,
        recheck=recheck,
    ).open()


async def edit_fork(studio: Studio, run: LiveTrace, entry: Entry, fork: Fork, has_file: bool) -> None:
    if (step := entry.step) is None:
        return

    async def fork_at(at: int, edits: list[Edit]) -> None:
        await fork(at, edits, latest=current is not None and current.value)

    bundle, near, key = run.bundles[entry.version], entry.lane.path, _key(run, step)
    typed_in = _typed_in(key)
    parts = await asyncio.to_thread(
        lambda: parts_near(run.reader.progress_after(step), bundle, near, *typed_in)
    )
    effects = await asyncio.to_thread(effects_of, studio.database, run.thread_id, step)
    dialog = EditForm(
        f"Fork after step {step}",
        lambda effects: _FORK_WHEN_OVER if effects.is_over else _FORK,
        "Fork" if effects.is_over else "Fork and run",
        parts,
        near,
        key=key,
        effects=effects,
        use=lambda edits: fork_at(step, edits),
        fork=fork_at,
    )
    with dialog.actions:
        current = Switch("Use the current graph", True).classes("s-grow") if has_file else None
    if current is not None:
        current.move(target_index=2)
    dialog.open()
