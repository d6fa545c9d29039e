"""Deleting runs: the question names each one, and only what is still as it was named is deleted."""

from __future__ import annotations

from collections.abc import Sequence

from studio.service.runs import Runs
from studio.store.listing import Summary
from studio.web.figures import counted, status_chip
from studio.web.kit import Button, Dialog, Text, tag

_CONSEQUENCE = "The steps, the state and the answers are removed for good. Forks and recorded costs stay."
_KEPT = {"running": "it is running. Stop it first.", "changed": "it changed while you were asked."}


async def confirm_deleting(named: Sequence[Summary]) -> bool:
    dialog = Dialog(f"Delete {counted(len(named), 'run')}?")
    with dialog.body:
        with tag("ul", "s-card s-run-named", aria_label="Runs to delete", tabindex="0"):
            for thread in named:
                with tag("li", "s-row"):
                    Text(thread.thread_id, "s-strong s-grow s-wrap")
                    status_chip(thread.status)
        Text(_CONSEQUENCE, "s-wrap")
    with dialog.actions:
        Button("Cancel", dialog.close)
        Button("Delete", lambda: dialog.submit(True), look="danger")
    return bool(await dialog)


async def delete_unchanged(runs: Runs, named: Sequence[Summary]) -> list[str]:
    """Delete the runs that have not changed. Gives the reason for each run that is kept."""
    fates = await runs.delete_unchanged(named)
    return [
        f"“{name}” was not deleted, because {_KEPT[fate]}" for name, fate in fates.items() if fate in _KEPT
    ]
