"""Confines the editor's and the API's file access to the project folder."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from studio.errors import InputError


def is_private(name: str) -> bool:
    """Whether a file name is that of secrets, the store or git's own files."""
    name = name.partition(":")[0].rstrip(". ").lower()  # Windows ignores case, and final dots and spaces.
    return name in (".env", ".studio", ".git") or name.startswith(".env.")


@dataclass(frozen=True)
class Fence:
    """The folder that paths must stay within; with none, any passes. Comparing graphs ignores it."""

    folder: Path | None = field(default=None, compare=False)

    def check(self, path: Path, shown: str) -> Path:
        """`path` with its symlinks followed. Raises `InputError` if that is out of bounds."""
        try:
            real = Path(os.path.realpath(path))
            os.fsencode(real)
        except (OSError, ValueError):
            raise InputError(f"{shown!r} is not a valid path.") from None
        if self.folder is None:
            return real
        if not real.is_relative_to(self.folder):
            raise InputError(f"{shown} is outside the project folder. Move it into the folder.")
        if any(map(is_private, real.relative_to(self.folder).parts)):
            raise InputError(f"{shown} is private, and cannot be opened from here.")
        return real
