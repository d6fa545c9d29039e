"""`prune`: delete threads, after asking, and give their space back to the disk."""

from __future__ import annotations

from dataclasses import replace

from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.thread_list import list_threads
from studio.errors import InputError, StoreError
from studio.store import files, removal, shrinking
from studio.store.database import Database
from studio.store.listing import Filter, Summary
from studio.text.wording import counted

_PREVIEWED = 10


def prune(terminal: Terminal, db: str | None, wanted: Filter, yes: bool) -> None:
    threads = Project(db).threads
    chosen = [
        thread
        for thread in threads.summaries(replace(wanted, with_tries=True, with_evals=True))
        if thread.status != "running"
    ]
    if chosen and not (yes or _confirmed(terminal, chosen)):
        terminal.result("Deleted 0 threads.")
        terminal.document({"deleted": [], "freed": 0})
        return
    size = shrinking.disk_size(threads.database)
    deleted = _delete(threads.database, chosen)
    terminal.result(f"Deleted {counted(len(deleted), 'thread')}." if chosen else "There is nothing to prune.")
    freed = None if size is None else _shrink(terminal, threads.database, size)
    terminal.document({"deleted": deleted, "freed": freed})


def _delete(database: Database, chosen: list[Summary]) -> list[str]:
    deleted: list[str] = []
    try:
        files.sweep(database)  # uploads that no thread has taken
        for fates in removal.delete_unchanged(database, chosen):
            deleted += [thread_id for thread_id, fate in fates.items() if fate == "deleted"]
            shrinking.trim(database)
    except StoreError as error:
        raise StoreError(
            f"{error} Until then, {counted(len(deleted), 'thread')} had been deleted."
        ) from error
    return deleted


def _shrink(terminal: Terminal, database: Database, size: int) -> int:
    """Gives the bytes that were freed since the database had that size."""
    try:
        removal.drop_unused_versions(database)
        shrinking.shrink(database)
    except StoreError as error:
        terminal.note(
            f"The database could not be shrunk, but new runs will reuse its space. {error}", "yellow"
        )
    freed = max(size - (shrinking.disk_size(database) or 0), 0)
    if freed:
        amount = f"{freed / 1e6:,.1f} MB" if freed >= 1e6 else f"{freed / 1e3:.0f} kB"
        terminal.result(f"Freed {amount} of disk space.")
    return freed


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
