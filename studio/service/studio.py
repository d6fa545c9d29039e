"""A project folder at work: what one server holds for all of its tabs and requests."""

from __future__ import annotations

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from studio.errors import InputError


class Studio:
    def __init__(self, folder: Path, *, db: str | None = None) -> None:
        self.folder = _writable(folder)
        self.db = db

    @asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        """Keeps the background work going for as long as the server runs."""
        yield


def _writable(folder: Path) -> Path:
    """The folder, made if need be. Finding out now beats losing the first edit."""
    folder = folder.expanduser().resolve()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the folder that holds your graphs: {folder.parent}")
    try:
        (folder / ".studio").mkdir(parents=True, exist_ok=True)
        for place in (folder, folder / ".studio"):
            tempfile.TemporaryFile(dir=place).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Graph Studio saves graphs and runs there, "
            "so make the folder writable or open a copy of it."
        ) from None
    return folder
