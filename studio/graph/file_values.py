"""A file as the state holds it. Its bytes are in the store, under its `sha256`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeGuard

from typing_extensions import TypedDict  # which pydantic needs on Python 3.11

from studio.graph.fields import Json

_SHA256 = re.compile("[0-9a-f]{64}")


class FileValue(TypedDict):
    """A file in the state. `ctx.files.read` gives its bytes."""

    name: str
    media_type: str
    size: int
    sha256: str


def is_file(value: Json) -> TypeGuard[FileValue]:
    return (
        isinstance(value, dict)
        and value.keys() == FileValue.__required_keys__
        and isinstance(value["name"], str)
        and isinstance(value["media_type"], str)
        and type(value["size"]) is int
        and isinstance(value["sha256"], str)
        and _SHA256.fullmatch(value["sha256"]) is not None
    )


def files_in(value: Json) -> Iterator[FileValue]:
    """The files in a value, at any depth."""
    if is_file(value):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from files_in(item)
