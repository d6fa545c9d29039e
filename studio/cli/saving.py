"""Saving a thread's files in a folder, without replacing anything that is there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from studio.engine.files import Files, describe
from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.text.file_names import plain_name

_NOT_ON_WINDOWS = re.compile('[<>:"|?*]')


def save_all(files: Files, value: Json, folder: Path) -> Iterator[Path]:
    """Yields where each of the value's files now is."""
    for file in {(file["name"], file["sha256"]): file for file in files_in(value)}.values():
        try:
            yield _save(files, file, folder)
        except OSError as error:
            raise InputError(f'Cannot save "{file["name"]}" in {folder}: {error.strerror}.') from None


def _save(files: Files, file: FileValue, folder: Path) -> Path:
    name = Path(_NOT_ON_WINDOWS.sub("_", plain_name(file["name"])))
    for number in count(1):
        target = folder / (name if number == 1 else f"{name.stem} ({number}){name.suffix}")
        if not target.exists() and not target.is_symlink():
            break
        with suppress(InputError):
            if describe(target)["sha256"] == file["sha256"]:
                return target
    chunks = files.chunks(file)
    folder.mkdir(parents=True, exist_ok=True)
    temporary = folder / f".{uuid4().hex[:12]}.tmp"
    try:
        with temporary.open("xb") as stream:
            stream.writelines(chunks)
        return temporary.rename(target)
    finally:
        temporary.unlink(missing_ok=True)
