"""Answering a pause: from the options of `resume`, or from a person at the terminal."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from studio.cli import report
from studio.cli.record_edits import as_whole_edit, check_schemas
from studio.cli.terminal import Terminal
from studio.cli.values import ValueReader, Written, text_of, typed_values
from studio.cli.wording import in_full
from studio.errors import Conflict, InputError, did_you_mean
from studio.graph.fields import Json
from studio.runtime.answers import check_revision, meant
from studio.runtime.run import Pause
from studio.runtime.threads import Threads
from studio.runtime.tool_edits import as_channels, checked_arguments
from studio.service import typed_text
from studio.service.readable import is_simple
from studio.text.decoding import decode_data

_SYNONYMS = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject"}


@dataclass
class Reply:
    choice: str | None = None
    value: str | None = None
    comment: str | None = None
    pause: str | None = None
    edits: dict[str, Written] = field(default_factory=dict)  # as they were typed
    revision: int | None = None


def give(threads: Threads, thread_id: str, reply: Reply) -> bool:
    """Edit the answer where the pause allows, and else the state. True if a pause was answered."""
    with threads.database.read() as connection:
        found = [entry.pause for entry in meant(connection, thread_id, reply.pause) if entry.state == "open"]
    pause, choice = found[0] if len(found) == 1 else None, reply.choice
    if pause is not None and pause.kind == "interrupt" and choice is None and reply.value is None:
        choice = "approve"  # to resume is to pass it
    if all(part is None for part in (choice, reply.value, reply.comment, reply.pause, reply.revision)):
        if reply.edits:
            channels = threads.graph(thread_id).state
            for call in (each for each in found if each.kind == "tool"):
                for name in reply.edits.keys() & call.data.get("edit", {}).keys() - channels.keys():
                    raise InputError(f'The argument "{name}" is edited in the answer. Add --choice approve.')
            threads.update_state(thread_id, typed_values(reply.edits, channels))
        return False
    updates, revision = {}, reply.revision
    # Where the answer is bound to be refused, nothing is edited.
    if reply.edits and pause is not None and _settles(pause, choice, reply.value):
        check_revision(thread_id, pause, revision)
        bundle = threads.bundle(thread_id)
        graph, channels = bundle.graphs[0], bundle.graph_at(pause.path).state
        editable = pause.data.get("edit", ())
        if pause.kind == "interrupt" and choice == "approve":
            editable = channels or reply.edits
        arguments = pause.data.get("arguments", {}).keys() - graph.state.keys()
        own = {name: text for name, text in reply.edits.items() if name in editable or name in arguments}
        if pause.kind == "tool":
            updates = _typed_arguments(pause, own)
        else:
            updates = typed_values(own, channels if own.keys() <= channels.keys() else {})
        if rest := {name: text for name, text in reply.edits.items() if name not in own}:
            revised = threads.update_state(thread_id, typed_values(rest, graph.state))
            if revision is not None and pause.id in revised:
                revision += 1  # the person has seen their own edit
    threads.answer(
        thread_id,
        choice,
        value=reply.value,
        pause=reply.pause,
        revision=revision,
        updates=updates,
        comment=reply.comment,
    )
    return True


def _typed_arguments(pause: Pause, texts: dict[str, Written]) -> dict[str, Json]:
    channels, values = as_channels(pause), {}
    for name, text in texts.items():
        try:
            values[name] = typed_text.typed(text_of(text), channels.get(name))
        except InputError as error:
            raise InputError(f'The argument "{name}": {error}') from None
    return checked_arguments(pause, values) if values else {}


def _settles(pause: Pause, choice: str | None, value: str | None) -> bool:
    if pause.kind == "question" and choice is None:
        choice = value
    return choice in pause.choices if pause.choices else choice is not None or pause.kind == "step"


def prompt(terminal: Terminal, threads: Threads, thread_id: str, pause: Pause, reader: ValueReader) -> bool:
    """Ask until the pause is settled or has changed. False if the person leaves it for later."""
    terminal.note()
    for line in report.question(pause):
        terminal.note(line)
    terminal.note(_instructions(pause), "dim")
    reply = Reply(pause=pause.id, revision=pause.revision)
    offered = " / ".join(pause.choices) or ("continue" if pause.kind == "step" else "Answer")
    editable, refused = pause.data.get("edit", {}), Reply().edits
    while typed := terminal.ask(f"{offered} > "):
        accepted = dict(reply.edits)
        if typed.startswith("edit ") and (name := typed[5:].strip()) in refused:
            reply.edits[name] = refused.pop(name)
        try:
            if _read(as_whole_edit(typed, editable, reply.edits), pause, reply, reader):
                accepted = {}  # If the answer is refused for its edits, another must be possible.
                if pause.kind == "tool" and reply.choice == "reject":
                    reply.edits = {}  # the call is not made
                return give(threads, thread_id, reply)
            if pause.kind == "tool":
                _typed_arguments(pause, reply.edits)
            else:
                channels = threads.bundle(thread_id).graph_at(pause.path).state
                check_schemas(typed_values(reply.edits, channels), channels)
            refused = {
                name: text for name, text in refused.items() if reply.edits.get(name) == accepted.get(name)
            }
            terminal.note(f"Edited: {', '.join(reply.edits)}. Now choose.", "dim")
        except Conflict as error:
            terminal.note(str(error), "yellow")
            return True
        except InputError as error:
            terminal.note(str(error), "red")
            lost = {name: text for name, text in reply.edits.items() if accepted.get(name) != text}
            for name in lost:
                again = f'Type "edit {name}" to mend it' if name in editable else "Type it again"
                terminal.note(f"That edit of {name} was not taken. {again}, or choose without it.", "dim")
            reply.edits, refused = accepted, refused | lost
    return False


def _instructions(pause: Pause) -> str:
    ways = [f'Type a choice, or add a comment as in "{pause.choices[-1]}: why".'] if pause.choices else []
    if editable := pause.data.get("edit"):
        name = next(iter(editable))
        value = editable[name]
        part = f".{next(iter(value))}" if isinstance(value, dict) and not is_simple(value) else ""
        ways.append(f'To change a value first: "{name}{part}=..." or "edit {name}".')
    return "\n".join((*ways, "An empty line leaves it for later."))


def _read(typed: str, pause: Pause, reply: Reply, reader: ValueReader) -> bool:
    """Add a typed line to the reply. True if that completes it."""
    if not pause.choices:
        reply.value = typed
        return True
    word, _, comment = (typed, "", "") if typed in pause.choices else typed.partition(":")
    if choice := _choice(word.strip(), pause.choices):
        reply.choice, reply.comment = choice, comment.strip() or None
        return True
    editable = pause.data.get("edit", {})
    if typed.startswith("edit ") and (name := typed[5:].strip()) in editable:
        reply.edits[name] = _in_editor(text_of(reply.edits.get(name, in_full(editable[name]))))
    elif "=" in typed and (typed.partition("=")[0].strip() in editable or pause.kind == "interrupt"):
        reply.edits |= reader.assignments([typed])
    else:
        raise InputError(f"Choose one of: {', '.join(pause.choices)}.{did_you_mean(word, pause.choices)}")
    return False


def _choice(word: str, choices: list[str]) -> str | None:
    """A choice by its name, or by a beginning that only it has."""
    if word in choices:
        return word
    word = word.casefold()
    for matches in (
        [choice for choice in choices if choice.casefold() == word],
        [choice for choice in choices if choice == _SYNONYMS.get(word)],
        [choice for choice in choices if word and choice.casefold().startswith(word)],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def _in_editor(text: str) -> str:
    windows = os.name == "nt"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if windows else "vi")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "value.txt")
        file.write_text(text, encoding="utf-8", errors="replace")
        try:
            subprocess.run(f'{editor} "{file}"' if windows else [*shlex.split(editor), file], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError):
            raise InputError(f'The editor "{editor}" failed. Set EDITOR to the one to use.') from None
        edited = decode_data(file.read_bytes(), "The edited text").text
    return edited if text.endswith("\n") else edited.removesuffix("\n")  # editors add one
