"""Saving a key in the project's `.env`, out of git's sight. Every function here blocks."""

from __future__ import annotations

import io
import os
import re
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

from studio.errors import GraphError, InputError
from studio.secrets import dotenv_for
from studio.service.workspace.project import Project
from studio.text.decoding import Encoding, decode
from studio.text.files import read_bytes

_LONGEST_KEY = 8000
_PLAIN = re.compile(r"[\w.:/+=@-]+")
_GIT_SECONDS = 10
_HALF_WRITTEN = ".env.*.tmp"


def checked_key(pasted: str) -> str:
    """The key in what was pasted, which may be a whole line of a `.env` or a header. No error repeats it."""
    key = re.sub(r"^((export )?[A-Z_]+(KEY|TOKEN) ?= ?|Bearer )", "", pasted.strip())
    if len(key) > 1 and key[0] == key[-1] and key[0] in "'\"":
        key = key[1:-1]
    # `.env` would read `${...}` as another variable.
    if len(key) > _LONGEST_KEY or "${" in key or not re.fullmatch(r"[!-~]*", key):
        raise InputError("That holds spaces or other characters that no key has. Copy the key again.")
    return key


def is_tracked(file: Path) -> bool:
    return file.exists() and _git_agrees(file.parent, "ls-files", "--error-unmatch", file.name)


def save_key(project: Project, folder: Path, variable: str, key: str) -> Path:
    """Set the variable for the graphs in `folder`, and give the file that holds it."""
    file = dotenv_for(variable, folder)
    ignore_file = project.resolve(file.with_name(".gitignore"))  # which also refuses a file outside
    if file.is_symlink() or file.is_dir():
        what = "a link" if file.is_symlink() else "a folder"
        raise InputError(f"{file} is {what}, so the key was not saved. Set {variable} yourself.")
    with project.lock:
        text, encoding = _read(file)
        _keep_from_git(project, file, ignore_file)
        _write_privately(file, encoding.encode(_with_variable(text, variable, key)))
    return file


def _read(file: Path) -> tuple[str, Encoding]:
    content = read_bytes(file) if file.exists() else b""
    try:
        return decode(content)
    except GraphError:
        return decode(content, codec="latin-1")  # which gives every byte back as it was


def _with_variable(text: str, variable: str, key: str) -> str:
    from dotenv.parser import parse_stream

    value = key if _PLAIN.fullmatch(key) else "'{}'".format(re.sub(r"(['\\])", r"\\\1", key))
    entries = list(parse_stream(io.StringIO(text)))
    if all(entry.key != variable for entry in entries):
        return f"{_ended(text)}{variable}={value}\n"

    def rewritten(line: str) -> str:
        lead = re.match(r"\s*(export\s+)?", line)
        comment = re.search(r"\s+#[^'\"\n]*$", line.strip())
        return f"{lead[0] if lead else ''}{variable}={value}{comment[0] if comment else ''}\n"

    return "".join(
        rewritten(entry.original.string) if entry.key == variable else entry.original.string
        for entry in entries
    )


def _ended(text: str) -> str:
    return f"{text}\n" if text and not text.endswith("\n") else text


def _keep_from_git(project: Project, file: Path, ignore_file: Path) -> None:
    """A folder that is no repository yet gets the rule too, since it may become one."""
    if _git_agrees(file.parent, "check-ignore", "--no-index", "--quiet", file.name):
        return
    text, encoding = _read(ignore_file)
    rules = [line for line in map(str.strip, text.splitlines()) if line.lstrip("!/") in (".env", ".env*")]
    if not rules or rules[-1].startswith("!"):
        project.write(ignore_file, encoding.encode(f"{_ended(text)}.env\n{_HALF_WRITTEN}\n"))


def _write_privately(file: Path, content: bytes) -> None:
    """Replace the file atomically, with one that only its owner could ever read."""
    temporary = file.with_name(_HALF_WRITTEN.replace("*", uuid.uuid4().hex[:12]))
    try:
        if file.exists() and not os.access(file, os.W_OK):
            raise PermissionError(0, "The file is read-only")
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, file)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise InputError(f"Cannot save the key in {file}: {error.strerror}. The file is as it was.") from None


def _git_agrees(folder: Path, *arguments: str) -> bool:
    # A repository's own settings could otherwise have git start a program.
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
