"""`fork`, `stop` and `prune`: changing threads without driving them."""

from __future__ import annotations

from contextlib import suppress

from studio.cli import report
from studio.cli.driver import Driver
from studio.cli.handlers.show import list_threads
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.values import assignments, typed_values
from studio.errors import Conflict, InputError, NotFound
from studio.runtime.listing import Filter, Summary
from studio.runtime.run import as_json
from studio.text.wording import counted

_STOP_SECONDS = 10
_PREVIEWED = 10


def fork(
    terminal: Terminal,
    db: str | None,
    thread_id: str,
    step: int,
    settings: list[str] | None,
    new_id: str | None,
    latest: bool,
) -> None:
    project = Project(db)
    threads, thread = project.threads, project.thread(thread_id)
    graph = project.file_of(thread).read() if latest else threads.graph(thread_id)
    updates = typed_values(assignments(settings), graph.state)
    new_id = threads.fork(thread_id, step, updates, latest=graph if latest else None, new_id=new_id)
    terminal.result(new_id)
    terminal.document(as_json(threads.get(new_id)))
    if not terminal.as_json:
        terminal.note(f"Forked at step {step}. To run it: {project.command('resume', new_id)}", "dim")


def stop(terminal: Terminal, db: str | None, thread_id: str) -> None:
    project = Project(db)
    project.threads.stop(project.thread(thread_id).thread_id)
    Driver(project).wait(thread_id, _STOP_SECONDS)
    if project.threads.summary(thread_id).status == "crashed":  # it was killed for not stopping
        project.threads.stop(thread_id)
    run = project.threads.get(thread_id)
    terminal.document(as_json(run))
    if run.status == "running":
        return terminal.result(f"Thread {thread_id} will stop as soon as its present node returns.")
    for line in report.standing(project, run):
        terminal.result(line)
    return None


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
