"""Which command a command line asks for. With none it opens the editor, but a slip must not do that."""

from __future__ import annotations

import os
from collections.abc import Sequence
from difflib import get_close_matches

from studio.errors import InputError

# What other tools call these commands.
_HABITS = {
    "--version": ("version",),
    "edit": ("dev", "init", "new", "open", "start", "ui", "up"),
    "serve": ("deploy", "server"),
    "resume": ("answer", "approve", "continue", "reject", "retry"),
    "eval": ("evals", "evaluate", "test"),
    "show": ("history", "inspect", "log", "logs"),
    "threads": ("list", "ls", "ps", "runs", "status"),
    "stop": ("cancel", "kill"),
    "prune": ("clean", "delete", "rm"),
    "check": ("lint", "validate"),
    "export": ("diagram", "draw"),
}
# Earlier releases had no such commands, so `studio NAME` still opens a project of that name.
_ONCE_FOLDERS = ("mcp", "notify", "signal", "token")


def arranged(arguments: list[str], commands: Sequence[str]) -> list[str]:
    """The command first, wherever `--db` and `--json` were written; `edit` if there is none."""
    count = 0
    while count < len(arguments) and arguments[count].partition("=")[0] in ("--db", "--json"):
        count += 2 if arguments[count] == "--db" else 1
    shared, rest = arguments[:count], arguments[count:]
    word = rest[0] if rest else ""
    is_alone = len(rest) == 1 or (
        len(rest) > 1 and rest[1].startswith("-") and rest[1] not in ("-h", "--help")
    )
    if word in _ONCE_FOLDERS and is_alone and os.path.isdir(os.path.join(word, ".studio")):
        return ["edit", *arguments]
    if word == "token":  # its options belong to its own commands
        return [*rest[:2], *shared, *rest[2:]]
    if word in commands:
        return [word, *shared, *rest[1:]]
    if word in ("-h", "--help", "--version"):
        return rest
    if os.path.isfile(word):
        return ["edit", word]  # which says how to run it, whatever options follow
    if word and not word.startswith("-") and not os.path.exists(os.path.expanduser(word)):
        if word == "help":
            return [*rest[1:2], "--help"]
        meant = _command_like(word.casefold(), commands)
        is_for_editor = len(rest) > 1 and rest[1].startswith("-") and "--json" not in arguments
        if meant or not is_for_editor:
            advice = f"Did you mean `studio {meant}`?" if meant else "`studio --help` lists the commands."
            raise InputError(
                f'"{word}" is neither a command nor a folder. {advice} '
                f"To start a project of that name, run `studio edit {word}`."
            )
    return ["edit", *arguments]


def _command_like(word: str, commands: Sequence[str]) -> str | None:
    alike = [name for name in commands if sorted(name) == sorted(word)]
    alike += [name for name, habits in _HABITS.items() if word in habits]
    alike += get_close_matches(word, commands, n=1, cutoff=0.85)
    return alike[0] if alike else None
