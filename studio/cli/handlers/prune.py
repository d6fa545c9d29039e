"""`prune`: delete threads, after asking."""

from __future__ import annotations

from contextlib import suppress

from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.thread_list import list_threads
from studio.errors import Conflict, InputError, NotFound
from studio.store.listing import Filter, Summary
from studio.text.wording import counted

_PREVIEWED = 10


def prune(terminal: Terminal, db: str | None, wanted: Filter, yes: bool) -> None:
    threads = Project(db).threads
    chosen = [thread for thread in threads.summaries(wanted) if thread.status != "running"]
    deleted = []
    for thread in chosen if chosen and (yes or _confirmed(terminal, chosen)) else ():
        with suppress(NotFound, Conflict):  # it was deleted or taken up again meanwhile
            threads.delete(thread.thread_id, seen=thread)
            deleted.append(thread.thread_id)
    terminal.result(f"Deleted {counted(len(deleted), 'thread')}." if chosen else "There is nothing to prune.")
    terminal.document({"deleted": deleted})


def _confirmed(terminal: Terminal, chosen: list[Summary]) -> bool:
    list_threads(terminal, chosen[:_PREVIEWED])
    if len(chosen) > _PREVIEWED:
        terminal.result(f"and {len(chosen) - _PREVIEWED:,} more")
    if any("/" in thread.thread_id for thread in chosen):
        terminal.note("A batch will run a deleted row again.", "yellow")
    answer = terminal.ask(f"Delete {counted(len(chosen), 'thread')} for good? [y/N] ")
    if answer is None and not terminal.can_ask:
        raise InputError(
            "Nothing was deleted, since nobody answered. Add --yes to delete without being asked."
        )
    return (answer or "").casefold() in ("y", "yes")
