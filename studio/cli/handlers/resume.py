"""`resume`: answer a pause, or go on after a failure or a stop."""

from __future__ import annotations

from contextlib import suppress

from studio.cli import answering
from studio.cli.foreground import drive_and_report, warn_if_graph_changed
from studio.cli.graph_file import GraphFile
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.values import ValueReader
from studio.errors import GraphError, NotFound, StudioError
from studio.runtime.budgets import BudgetSpent
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import Options
from studio.store.listing import Summary


def resume(
    terminal: Terminal,
    db: str | None,
    temporal: str | None,
    thread_id: str,
    reply: answering.Reply,
    reader: ValueReader,
    latest: bool,
    options: Options,
) -> int:
    options.checked()
    project = Project(db)
    dispatcher = project.dispatcher(temporal)
    threads = project.threads
    threads.enforce_deadlines()
    thread = project.thread(thread_id)
    bundle = Bundle.checked(project.file_of(thread).read()) if latest else None
    if bundle is not None:
        dispatcher.prepare(bundle, thread.graph)
    elif thread.status != "completed":
        _warn_if_file_changed(terminal, project, thread)
    is_driven_here = thread.status != "completed" and threads.assignment.queue is None
    if is_driven_here and (home := project.threads.home(thread_id)) != project.database.folder:
        terminal.note(f"The thread runs on the files in {home}.", "yellow")
    try:
        threads.check_budget(thread_id, options)
    except BudgetSpent as error:
        command = project.command("resume", thread_id, *(["--latest"] if latest else []), "--budget", "USD")
        raise BudgetSpent(f"{error} To go on: {command}") from None
    answered = answering.give(threads, thread_id, reply)
    threads.resume(thread_id, latest=bundle, passing=not answered, options=options)
    return drive_and_report(terminal, project, dispatcher, thread_id, reader)


def _warn_if_file_changed(terminal: Terminal, project: Project, thread: Summary) -> None:
    """Say if the graph file is missing or has changed. The thread runs on its own copy either way."""
    if thread.source == "python":
        return
    with suppress(StudioError):
        try:
            file = project.file_of(thread)
        except NotFound:
            terminal.note(
                f"{thread.graph} is missing from {project.threads.home(thread.thread_id)}. "
                "The thread keeps its own version of the graph.",
                "yellow",
            )
        else:
            _warn_of(terminal, project, thread, file)


def _warn_of(terminal: Terminal, project: Project, thread: Summary, file: GraphFile) -> None:
    try:
        bundle = Bundle.checked(file.read())
    except GraphError as error:
        terminal.note(
            f"{thread.graph} cannot run as it now stands, so the thread keeps its own version. "
            f"{error.problems[0]}",
            "yellow",
        )
    else:
        warn_if_graph_changed(terminal, project, thread, bundle)
