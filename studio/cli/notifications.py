"""A command's one try at its own notifications, and how it tells of those that have failed."""

from __future__ import annotations

from collections.abc import Iterator

from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.runtime.notify.failures import not_delivered
from studio.runtime.notify.sending import send_once
from studio.store.database import Database
from studio.store.outbox import Failure, Scope
from studio.text.wording import clock, counted


def send_own(terminal: Terminal, database: Database, scope: Scope) -> None:
    for warning in send_once(database, scope):
        terminal.note(warning, "yellow")


def failure_lines(project: Project, thread_id: str, failures: list[Failure]) -> Iterator[str]:
    for failure in failures:
        due, tried = failure.next_attempt, counted(failure.attempts, "attempt")
        fate = f"Given up after {tried}." if due is None else f"A server tries again from {clock(due)}."
        yield f"{not_delivered(failure.event, failure.error)} {fate}"
    if failures:
        yield f"To try now: {project.command('notify', thread_id)}"
