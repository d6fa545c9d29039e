"""Reading files within a size limit, and writing them atomically."""

from __future__ import annotations

import os
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from threading import RLock

from studio.errors import GraphError, InputError, NotFound, Problem

MAX_FILE_BYTES = 10_000_000
MAX_DATA_BYTES = 200_000_000

Stamp = tuple[int, int, int] | None

EDITING = RLock()
"""Held between reading an eval file and writing it back."""

_REPLACE_WAITS = (0.01, 0.05, 0.2, 0.5)


def stamp(path: str | Path) -> Stamp:
    """A value that changes whenever the file changes, or `None` if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def read_bytes(path: Path) -> bytes:
    """The content of a graph file or a Python file."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a file. Give the path of a file in it.")
    if len(content := _read(path, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        message = (
            f"The file is larger than {MAX_FILE_BYTES // 10**6} MB. Split it, or pass its data as input."
        )
        raise GraphError(Problem(message, file=str(path)))
    return content


def read_data(path: Path) -> bytes:
    """The content of a data file, which may be a pipe such as `<(command)`."""
    if len(content := _read(path, MAX_DATA_BYTES + 1)) > MAX_DATA_BYTES:
        raise InputError(f"{path} is larger than {MAX_DATA_BYTES // 10**6} MB. Split it.")
    return content


def _read(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"There is no file {path}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def _replace(temporary: Path, target: Path) -> None:
    """`os.replace` with retries. Windows refuses it while a reader or a virus scanner has the file open."""
    for wait in _REPLACE_WAITS:
        with suppress(PermissionError):
            return os.replace(temporary, target)
        time.sleep(wait)
    return os.replace(temporary, target)


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file atomically. A reader, or a crash, finds either the old content or the new."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.tmp")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "The file is read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        _replace(temporary, target)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise InputError(f"Cannot save {path}: {error.strerror}. The file is as it was.") from None
