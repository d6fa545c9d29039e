"""Why a file cannot be read. An error edge tells the reasons apart by `error.type`, the class's name."""

from __future__ import annotations

from studio.errors import InputError


class DocumentError(InputError):
    """A file cannot be read. The message names it."""

    is_final = True  # another attempt would end the same way


class NoText(DocumentError):
    """It is a scan or a picture."""


class LockedFile(DocumentError):
    """It needs a password."""


class DamagedFile(DocumentError):
    """It is cut short or malformed, or is not what its name says."""


class EmptyFile(DocumentError):
    """It has no bytes, or nothing but blank pages."""


class UnsupportedFile(DocumentError):
    """Files of its kind are not read."""


class FileTooLarge(DocumentError):
    """It is past a limit on pages, pixels, unpacked size, text, memory or time."""


class ReaderCrashed(DocumentError):
    """The process that read it died."""

    is_final = False  # the system may have killed it


def damaged(name: str, what: str) -> DamagedFile:
    return DamagedFile(f"{name} is damaged: it cannot be read as {what}. Save or download it again.")


def locked(name: str) -> LockedFile:
    return LockedFile(f"{name} is locked with a password. Open it, and save a copy without the password.")
