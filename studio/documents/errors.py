"""Why a file cannot be read. An error edge tells the reasons apart by `error.type`, the class's name."""

from __future__ import annotations

from studio.errors import InputError, NotFound


class DocumentError(InputError):
    """A file cannot be read. The message names it."""

    _is_final = True  # another attempt would end the same way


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


class NoSuchPage(DocumentError, NotFound):
    """It has fewer pages."""


class ReaderCrashed(DocumentError):
    """The process that read it died."""

    _is_final = False  # the system may have killed it


def damaged(name: str, what: str) -> DamagedFile:
    return DamagedFile(f"{name} is damaged: it cannot be read as {what}. Save or download it again.")


def locked(name: str) -> LockedFile:
    return LockedFile(f"{name} is locked with a password. Open it, and save a copy without the password.")


def no_text(name: str, what: str) -> NoText:
    return NoText(
        f"{name} is {what}, with no text to extract. "
        "To have a model read it, give it to an llm node's `attach`."
    )


def blank(name: str) -> EmptyFile:
    return EmptyFile(f"{name} is blank: it has no text.")
