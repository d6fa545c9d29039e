"""`fork`: copy a thread up to a step, without running the copy."""

from __future__ import annotations

from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.values import ValueReader, typed_values
from studio.runtime.run import as_json


def fork(
    terminal: Terminal,
    db: str | None,
    thread_id: str,
    step: int,
    settings: list[str] | None,
    reader: ValueReader,
    new_id: str | None,
    latest: bool,
) -> None:
    project = Project(db)
    threads, thread = project.threads, project.thread(thread_id)
    graph = project.file_of(thread).read() if latest else threads.graph(thread_id)
    updates = typed_values(reader.assignments(settings), graph.state)
    new_id = threads.fork(thread_id, step, updates, latest=graph if latest else None, new_id=new_id)
    terminal.result(new_id)
    terminal.document(as_json(threads.get(new_id)))
    if not terminal.as_json:
        terminal.note(f"Forked at step {step}. To run it: {project.command('resume', new_id)}", "dim")
