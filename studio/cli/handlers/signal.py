"""`signal`: send a signal to a thread, and go on if it waited for that."""

from __future__ import annotations

from studio.cli import exit_codes
from studio.cli.foreground import drive_and_report
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.values import ValueReader
from studio.errors import InputError
from studio.graph.fields import Json
from studio.runtime.run import as_json
from studio.runtime.signalling import value_channel, waits_for
from studio.service.runs import script_advice
from studio.service.typed_text import typed

_TOLD = {
    "delivered": 'The signal "{}" was delivered.',
    "kept": 'Nothing waits for "{}" now, so the signal is kept for the next wait.',
    "repeated": 'The thread has had "{}" with this key, so nothing was sent.',
}


def signal(
    terminal: Terminal,
    db: str | None,
    temporal: str | None,
    thread_id: str,
    name: str,
    written: str | None,
    key: str | None,
    reader: ValueReader,
) -> int:
    project = Project(db)
    dispatcher, threads = project.dispatcher(temporal), project.threads
    project.thread(thread_id)
    value = None if written is None else _typed(project, thread_id, name, written, reader)
    delivery = threads.signal(thread_id, name, value, key=key)
    terminal.note(_TOLD[delivery].format(name), "dim" if delivery == "delivered" else "yellow")
    thread = threads.summary(thread_id)
    if delivery != "kept" and thread.status == "ready" and thread.runnable:
        return drive_and_report(terminal, project, dispatcher, thread_id, reader)
    if advice := script_advice(thread):
        terminal.note(advice)
    elif thread.status in ("stopped", "failed", "crashed"):
        terminal.note(f"The thread has {thread.status}. To go on: {project.command('resume', thread_id)}")
    terminal.document(as_json(threads.get(thread_id)))
    return exit_codes.COMPLETED


def _typed(project: Project, thread_id: str, name: str, written: str, reader: ValueReader) -> Json:
    """As `--set` reads a value: for the channel that will get it, if that can be told."""
    channels = [
        value_channel(*each) for each in waits_for(project.threads.bundle(thread_id), thread_id, name)
    ]
    channel = channels[0] if all(each == channels[0] for each in channels) else None
    given = reader.assignments([f"value={written}"])["value"]
    try:
        return typed(given, channel) if isinstance(given, str) else given.value(channel)
    except InputError as error:
        raise InputError(f"--value: {error} The signal was not sent.") from None
