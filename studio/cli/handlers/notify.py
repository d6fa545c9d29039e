"""`notify`: try a thread's undelivered notifications again."""

from __future__ import annotations

from studio.cli import exit_codes
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.runtime.notify.failures import failures_of, try_again
from studio.runtime.notify.sending import send_once
from studio.store.outbox import Scope


def notify(terminal: Terminal, db: str | None, thread_id: str) -> int:
    project = Project(db)
    try_again(project.database, project.thread(thread_id).thread_id)
    for warning in (warnings := send_once(project.database, Scope(thread_id), is_brief=False)):
        terminal.note(warning, "yellow")
    failures = failures_of(project.database, thread_id)
    terminal.document({"failed_notifications": [*map(vars, failures)]})
    if not warnings:
        done = f"The notifications of thread {thread_id} are delivered."
        terminal.result("Another process is trying them." if failures else done)
    return exit_codes.FAILED if warnings or failures else 0
