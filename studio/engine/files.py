"""The bytes behind the files in the state. These are kept in memory, for a run with no store."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import IO, TypeAlias

from studio.errors import FileTooLarge, InputError
from studio.graph.file_values import FileValue, is_file
from studio.text.file_names import is_media_type, media_type_of, plain_name

MAX_FILE_BYTES = 200_000_000
CHUNK_BYTES = 2**20  # Stored files are cut at this size, so it can never change.

Content: TypeAlias = bytes | bytearray | memoryview | Path | IO[bytes]


def too_large(name: str) -> FileTooLarge:
    return FileTooLarge(
        f'"{name}" is larger than {MAX_FILE_BYTES // 1_000_000} MB, the limit for a file. '
        "Split it, or make it smaller."
    )


class Files:
    """Saves and reads files. Every method may be called from any thread."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}

    def save(self, data: Content, name: str | None = None, media_type: str | None = None) -> FileValue:
        """Keep bytes, a `Path` or a binary stream, and give the value that stands for them in the state.

        A `Path` has its own name by default. The media type follows from the name by default.
        """
        copy = BytesIO()
        value = measure(data, name, media_type, copy.write)
        self._contents.setdefault(value["sha256"], copy.getvalue())
        return value

    def read(self, value: FileValue) -> bytes:
        return b"".join(self.chunks(value))

    def chunks(self, value: FileValue) -> Iterator[bytes]:
        """The bytes, a megabyte at a time. A file that is not here is refused before the first."""
        self.check(value)
        return self._chunks(value)

    def has(self, value: FileValue) -> bool:
        return is_file(value) and self.size_of(value["sha256"]) == value["size"]

    def check(self, value: FileValue) -> None:
        """Raise an `InputError` unless the value's bytes are here."""
        if not is_file(value):
            raise InputError(
                f"{value!r:.80} is not a file. A file has a name, a media_type, a size and a sha256."
            )
        check_stored(value, self.size_of(value["sha256"]))

    def size_of(self, digest: str) -> int | None:
        """The size of the content with this SHA-256, if it is here."""
        return len(self._contents[digest]) if digest in self._contents else None

    def _chunks(self, value: FileValue) -> Iterator[bytes]:
        return iter(partial(BytesIO(self._contents[value["sha256"]]).read, CHUNK_BYTES), b"")


def check_stored(value: FileValue, size: int | None) -> None:
    """`size` is that of the content which is kept under the value's SHA-256."""
    if size is None:
        raise InputError(
            f'The file "{value["name"]:.255}" is not in this store. It was never given here, or was removed '
            "with the last thread that used it. Give the file itself again."
        )
    if size != value["size"]:
        raise InputError(
            f'The file "{value["name"]:.255}" has {size:,} bytes, but its value says {value["size"]:,}. '
            "Give the value as it was made, or the file itself again."
        )


def describe(path: Path) -> FileValue:
    """The value that saving this file would give."""
    return measure(path, None, None, len)


def measure(
    data: Content, name: str | None, media_type: str | None, write: Callable[[bytes], object]
) -> FileValue:
    """Read the content once, passing it on to `write`."""
    if name is None and isinstance(data, Path):
        name = data.name
    if not isinstance(name, str | Path):
        raise InputError('A file needs a name, such as "report.pdf".')
    name = plain_name(str(name))
    kind = media_type_of(name) if media_type is None else str(media_type).partition(";")[0].strip().lower()
    if not is_media_type(kind):
        raise InputError(f'{media_type!r:.80} is not a media type. Give one such as "application/pdf".')
    digest, size = sha256(), 0
    for chunk in _read(data, name):
        if (size := size + len(chunk)) > MAX_FILE_BYTES:
            raise too_large(name)
        digest.update(chunk)
        write(chunk)
    return {"name": name, "media_type": kind, "size": size, "sha256": digest.hexdigest()}


def _read(data: Content, name: str) -> Iterator[bytes]:
    try:
        with _opened(data, name) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                if isinstance(chunk, str):
                    raise InputError(f'"{name}" is open as text. Open it with mode "rb".')
                yield chunk
    except (OSError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"Cannot read {data if isinstance(data, Path) else name}: {cause}.") from None


@contextmanager
def _opened(data: Content, name: str) -> Iterator[IO[bytes]]:
    if isinstance(data, Path):
        if data.is_dir():
            raise InputError(f"{data} is a folder. Give the files in it, or its path as text.")
        if data.exists() and not data.is_file():  # it might never end, or read differently the next time
            raise InputError(f"{data} is a pipe or a device. Save its content as a file first.")
        with data.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise too_large(name)
            yield file
    elif isinstance(data, bytes | bytearray | memoryview):
        yield BytesIO(data)
    elif hasattr(data, "read"):
        yield data
    else:
        advice = " Encode text first, as with text.encode()." * isinstance(data, str)
        raise InputError(
            f'The content of "{name}" is of type {type(data).__name__}. '
            f"Give bytes, a pathlib.Path or a binary stream.{advice}"
        )
