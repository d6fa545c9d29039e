"""`stop`: ask a thread to stop, and wait a little for it to do so."""

from __future__ import annotations

from studio.cli import report
from studio.cli.notifications import send_own
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.runtime.run import as_json
from studio.service.in_process import InProcess
from studio.store.outbox import Scope

_STOP_SECONDS = 10


def stop(terminal: Terminal, db: str | None, thread_id: str) -> None:
    project = Project(db)
    project.threads.stop(project.thread(thread_id).thread_id)
    InProcess(project.database).wait_until_idle(thread_id, _STOP_SECONDS)
    if project.threads.summary(thread_id).status == "crashed":  # it died before it could stop
        project.threads.stop(thread_id)
    send_own(terminal, project.database, Scope(thread_id))
    run = project.threads.get(thread_id)
    terminal.document(as_json(run))
    if run.status == "running":
        return terminal.result(f"Thread {thread_id} will stop as soon as its present node returns.")
    for line in report.standing(project, run):
        terminal.result(line)
    return None
