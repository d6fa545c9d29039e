"""`threads`: list the stored threads. It runs no user code and creates no store."""

from __future__ import annotations

from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.thread_list import list_threads, summary_json
from studio.store.listing import Filter

_ON_A_TERMINAL = 50


def threads(terminal: Terminal, db: str | None, wanted: Filter, limit: int | None) -> None:
    stored = Project(db).threads
    stored.enforce_deadlines()
    if limit is None and not terminal.as_json and terminal.out.file.isatty():
        limit = _ON_A_TERMINAL
    found = stored.summaries(wanted, limit=limit)
    if terminal.as_json:
        return terminal.document([summary_json(thread) for thread in found])
    if not found:
        return terminal.note(
            "No threads match." if stored.count() else "No threads yet. `studio run` starts one."
        )
    list_threads(terminal, found)
    if (total := stored.count(wanted)) > len(found):
        terminal.note(f"The newest {len(found):,} of {total:,}. --limit shows more.", "dim")
    return None
