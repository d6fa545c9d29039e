"""Resuming runs from a page, after the two questions that may need: which graph, and what budget."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from decimal import Decimal

from studio.errors import InputError, StudioError
from studio.runtime.budgets import Budget
from studio.runtime.inputs import Options, dollars
from studio.service.runs import FileChange
from studio.service.studio import Studio
from studio.store.listing import Summary
from studio.web.figures import counted
from studio.web.kit import Button, Dialog, Field, Text, TextBox, stack, tag
from studio.web.values import as_text

_MOST_CHARACTERS = 400


async def resume_all(studio: Studio, threads: Sequence[Summary], *, latest: bool = False) -> list[str]:
    """Resume these runs, unless the person cancels. Gives the reason for each one that was refused.

    With `latest`, the person has chosen the current graph already.
    """
    runs = studio.runs
    changes = {} if latest else await runs.file_changes(threads)
    if changes and (takes_changes := await _ask_version(threads, changes)) is None:
        return []
    moved = {name for name, change in changes.items() if takes_changes and not change.problem}
    is_latest = {each.thread_id: latest or each.thread_id in moved for each in threads}
    budgets = {
        each.thread_id: await runs.budget(each.thread_id, latest=is_latest[each.thread_id])
        for each in threads
        if each.reason == "budget" and studio.caller.may("change", each.graph)
    }
    spent = {name: budget for name, budget in budgets.items() if not budget.has_room}
    refusals: list[str] = []

    async def go_on(raised: Decimal | None = None) -> None:
        for name in is_latest:
            try:
                options = Options(
                    budget=raised if name in spent else None, pins=await studio.pins.of_thread(name)
                )
                await runs.resume(name, latest=is_latest[name], passing=False, options=options)
            except StudioError as error:
                refusals.append(f"“{name}” was not resumed. {error}")

    await (ask_budget(spent, go_on) if spent else go_on())
    return refusals


async def _ask_version(threads: Sequence[Summary], changes: Mapping[str, FileChange]) -> bool | None:
    """Whether to use the changes. None if the person cancels."""
    groups: dict[tuple[str, FileChange], list[str]] = {}
    for thread in threads:
        if change := changes.get(thread.thread_id):
            groups.setdefault((thread.graph, change), []).append(thread.thread_id)
    can_take = any(not change.problem for change in changes.values())
    graphs = len({path for path, _ in groups})
    dialog = Dialog("The graph has changed" if graphs == 1 else f"{graphs} graphs have changed", width=520)
    with dialog.body:
        with tag("ul", "s-card s-run-named", aria_label="Changes", tabindex="0"):
            for (path, change), names in groups.items():
                with tag("li"), stack("s-run-change"):
                    Text(path, "s-strong s-wrap")
                    told = (
                        f"It cannot be used: {change.problem}"
                        if change.problem
                        else f"Changed: {change.parts}."
                    )
                    Text(as_text(told, _MOST_CHARACTERS), "s-wrap")
                    if len(threads) > 1:
                        Text(as_text(f"For {', '.join(names)}", _MOST_CHARACTERS), "s-muted s-small s-wrap")
        Text(
            "Finished steps are kept either way. The rest can use the changes, or the run's own version."
            if can_take
            else "A run keeps its own version of the graph, and can go on with that.",
            "s-wrap",
        )
    with dialog.actions:
        Button("Cancel", dialog.close)
        if can_take:
            Button("Go on without them", lambda: dialog.submit(False))
            Button("Use the changes", lambda: dialog.submit(True), look="primary")
        else:
            Button("Resume", lambda: dialog.submit(False), look="primary")
    answer: bool | None = await dialog
    return answer


async def ask_budget(spent: Mapping[str, Budget], use: Callable[[Decimal], Awaitable[object]]) -> None:
    """Ask for a budget above what these runs have spent, and `use` it. Returns when the dialog has closed.

    If `use` raises a `StudioError`, the dialog stays open and says why.
    """
    dearest, lock = max(spent.values(), key=lambda budget: budget.spent), asyncio.Lock()

    async def submit() -> None:
        async with lock:  # A second Enter or click must not resume again.
            if not dialog.value or box.is_refused:
                return
            try:
                raised = dollars(box.value.strip().removeprefix("$") or "0")
                if raised <= dearest.spent:
                    raise InputError(f"Give more than the {dearest.spending} already spent.")
                await use(raised)
            except StudioError as error:
                field.say(str(error))
            else:
                dialog.close()

    dialog = Dialog("Resume with a higher budget")
    with dialog.body:
        if len(spent) == 1:
            Text(f"This run stopped at its budget. It has spent {dearest.spending}.", "s-wrap")
        else:
            runs = counted(len(spent), "run")
            Text(f"{runs} stopped at their budgets. The dearest has spent {dearest.spending}.", "s-wrap")
        whole = "the whole run" if len(spent) == 1 else "each run"
        with Field("Budget", f"US dollars for {whole}, with what it has spent") as field:
            box = TextBox("Budget", on_edit=lambda _: field.say(None), on_enter=submit, autofocus=True)
    with dialog.actions:
        Button("Cancel", dialog.close)
        Button("Resume", submit, look="primary")
    await dialog
