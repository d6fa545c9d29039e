"""What `run` and `resume` share: driving a thread while the person watches, and reporting how it ended."""

from __future__ import annotations

from itertools import filterfalse

from studio.cli import answering, exit_codes, report
from studio.cli.notifications import send_own
from studio.cli.progress import Progress
from studio.cli.project import Project
from studio.cli.queued import queued_lines
from studio.cli.signals import interruptible
from studio.cli.terminal import Terminal
from studio.cli.values import ValueReader
from studio.cli.wording import to_read
from studio.errors import StoreError
from studio.graph.file_values import files_in
from studio.runtime.bundle import Bundle
from studio.runtime.graph_changes import changes_since
from studio.runtime.run import Run, as_json, is_wait
from studio.service.dispatcher import Dispatcher
from studio.store.listing import Summary
from studio.store.outbox import Scope


def warn_if_graph_changed(terminal: Terminal, project: Project, thread: Summary, bundle: Bundle) -> None:
    if thread.source != "python" and (parts := changes_since(project.threads, thread.thread_id, bundle)):
        terminal.note(
            f"{thread.graph} has changed: {parts}. "
            "The thread keeps its own version, unless you add --latest.",
            "yellow",
        )


def drive_and_report(
    terminal: Terminal, project: Project, dispatcher: Dispatcher, thread_id: str, reader: ValueReader
) -> int:
    try:
        with interruptible():
            if not terminal.as_json:
                terminal.note(f"Thread {thread_id}", "dim")
            run = _drive(terminal, dispatcher, thread_id)
            while (
                run.status == "paused"
                and terminal.can_ask
                and (pause := next(filterfalse(is_wait, run.pending), None))
            ):
                if not answering.prompt(terminal, project.threads, thread_id, pause, reader):
                    run = project.threads.get(thread_id)
                    break
                project.threads.resume(thread_id, passing=False)
                run = _drive(terminal, dispatcher, thread_id)
    except KeyboardInterrupt:
        terminal.note()
        send_own(terminal, project.database, Scope(thread_id))
        run = project.threads.get(thread_id)
    except StoreError as error:
        terminal.failure(error, thread_id=thread_id)
        terminal.note(f"To go on: {project.command('resume', thread_id)}")
        return exit_codes.FAILED
    return report_run(terminal, project, run)


def _drive(terminal: Terminal, dispatcher: Dispatcher, thread_id: str) -> Run:
    progress = Progress(terminal)
    with terminal.redrawing(progress):
        run = dispatcher.run(thread_id, progress.hear, lambda text: terminal.note(text, "yellow"))
    send_own(terminal, dispatcher.database, Scope(thread_id))
    return run


def report_run(terminal: Terminal, project: Project, run: Run) -> int:
    """Gives the exit code."""
    if not terminal.as_json or run.status not in ("completed", "paused"):
        for line in (*report.standing(project, run), *queued_lines(run)):
            terminal.note(line)
    terminal.document(as_json(run))
    if run.status == "completed":
        has_output = run.output is not None or project.threads.graph(run.thread_id).output is not None
        terminal.result(to_read(run.output if has_output else run.state).removesuffix("\n"))
        if not terminal.as_json and any(files_in(run.output)):
            terminal.note(f"To save it: {project.command('show', run.thread_id, '--save', 'FOLDER')}", "dim")
    return exit_codes.of(run.status)
