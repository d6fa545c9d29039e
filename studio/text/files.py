"""Text files as people save them: read in any common encoding, written whole or not at all."""

from __future__ import annotations

import codecs
import os
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from studio.errors import GraphError, InputError, NotFound, Problem

MAX_FILE_BYTES = 10_000_000

Stamp = tuple[int, int, int] | None

_REPLACE_WAITS = (0.01, 0.05, 0.2, 0.5)
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def stamp(path: str | Path) -> Stamp:
    """A value that changes when the file does; `None` if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


@dataclass(frozen=True)
class Encoding:
    """How a file was saved, so that it can be saved that way again."""

    codec: str = "utf-8"
    mark: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", self.newline)
        try:
            return self.mark + text.encode(self.codec)
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")


def decode(content: bytes, file: str | None = None) -> tuple[str, Encoding]:
    """The text, with `\\n` for each line break."""
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    codec = _MARKS.get(mark, "utf-8")
    if not mark and b"\0" in content[:2]:
        codec = "utf-16-be" if content[0] == 0 else "utf-16-le"
    body = content[len(mark) :]
    try:
        text = body.decode(codec)
    except UnicodeDecodeError as error:
        # Guessing a legacy encoding would garble prompts without a word.
        line = body[: error.start].decode(codec).count("\n") + 1
        message = f"The file is not valid {codec.upper()} text. Save it as UTF-8."
        raise GraphError(Problem(message, file=file, line=line)) from None
    newline = "\r\n" if "\r\n" in text else "\n"
    return text.replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff\x1a"), Encoding(codec, mark, newline)


def read_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Give the path of a file in it.")
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"There is no file {path}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > MAX_FILE_BYTES:
        message = (
            f"The file is larger than {MAX_FILE_BYTES // 10**6} MB. Split it, or pass its data as input."
        )
        raise GraphError(Problem(message, file=str(path)))
    return content


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while any program has the file open, as a reader or a virus scanner briefly does."""
    for wait in _REPLACE_WAITS:
        with suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(wait)
    return os.replace(draft, target)


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file in one step. A reader, or a crash, finds either the old content or the new."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.tmp")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "The file is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        _replace(draft, target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(f"Cannot save {path}: {error.strerror}. The file is as it was.") from None
