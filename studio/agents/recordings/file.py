"""`NAME.eval.jsonl`: a line for each recording, and one for each file that a reply holds.

Runs only append, under a lock, and of two lines with one key the later counts. `tidy` sorts them.
"""

from __future__ import annotations

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from threading import RLock

from pydantic import BaseModel, ValidationError

from studio.agents.recordings.recording import Recording, digest_of
from studio.engine.files import Files
from studio.errors import GraphError, InputError, Problem
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.secrets import known_secrets
from studio.text.files import Stamp, stamp, write_bytes

_CONFLICT = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
_KEPT_OPEN = 8


class _Content(BaseModel, defer_build=True):
    sha256: str
    base64: str


class HoldsSecret(InputError):
    """A file that a call gave cannot be recorded."""


class RecordingsFile:
    """What this process has read of a file. Every method may be called from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = RLock()
        self._stamp: Stamp = None
        self._read = _Lines()

    @property
    def is_stale(self) -> bool:
        return stamp(self.path) != self._stamp

    def refresh(self) -> None:
        """Read what is new. Raises `GraphError` for a damaged line."""
        with self._lock:
            if (now := stamp(self.path)) == self._stamp:
                return
            before, read = self._stamp, self._read
            try:
                if now is None:
                    read = _Lines()
                else:
                    with self.path.open("rb") as file:
                        file.seek(read.end - len(read.last))
                        has_grown = before is not None and now[2] == before[2] and now[1] > before[1]
                        if not (has_grown and file.read(len(read.last)) == read.last):
                            read = _Lines()
                        file.seek(read.end)
                        read.take(file, self.path)
            except OSError as error:
                raise GraphError(
                    Problem(f"It cannot be read: {error.strerror}.", file=str(self.path))
                ) from None
            self._stamp, self._read = now, read

    def all(self) -> list[Recording]:
        return [each for same in self._read.by_digest.copy().values() for each in same.copy().values()]

    def replies(self, digest: str, repeat: int, input: str) -> dict[int, Recording]:
        """The recordings of a request that serve a run with this input, by their numbers."""
        same = sorted(self._read.by_digest.get(digest, {}).copy().values(), key=lambda each: each.own)
        return {it.number: it for it in same if it.repeat == repeat and (not it.own or it.input == input)}

    def has_files_of(self, recording: Recording) -> bool:
        return all(file["sha256"] in self._read.contents for file in files_in(recording.reply))

    def content(self, file: FileValue) -> bytes:
        with suppress(ValueError):  # the caller checks what it gets
            return b64decode(self._read.contents[file["sha256"]].base64)
        return b""

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Within the block the file is read to its end, and nobody else changes it."""
        from filelock import FileLock

        # Apart from the project, which would otherwise have one more file to keep out of git.
        lock = Path(gettempdir(), f"studio-recordings-{digest_of([str(Path.home()), str(self.path)])}.lock")
        try:
            with self._lock, FileLock(lock).acquire(poll_interval=0.002):
                self.refresh()
                yield
        except OSError as error:
            raise InputError(f"Cannot save {self.path}: {error.strerror}.") from None

    def append(self, recordings: Sequence[Recording], files: Files) -> None:
        """Within `changing`."""
        read = self._read
        held = {it["sha256"]: it for each in recordings for it in files_in(each.reply)}
        new = [
            _content_of(it, files) for key, it in held.items() if key not in read.contents and files.has(it)
        ]
        with self.path.open("ab") as file:
            if read.is_cut_off:
                file.truncate(read.end)
            file.write(b"\n" * (read.last[-1:] not in (b"", b"\n")) + _text([*new, *recordings]))
            file.flush()
            os.fsync(file.fileno())
        self.refresh()

    def rewrite(self, recordings: Iterable[Recording]) -> None:
        """Within `changing`. The file is not touched if it says just this."""
        kept = sorted((it.model_copy(update={"made_by": ""}) for it in recordings), key=_order)
        held = {file["sha256"] for each in kept for file in files_in(each.reply)}
        text = _text([*kept, *(it for key, it in sorted(self._read.contents.items()) if key in held)])
        if text != self.path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"):
            write_bytes(self.path, text)


class _Lines:
    def __init__(self) -> None:
        self.by_digest: dict[str, dict[str, Recording]] = {}
        self.contents: dict[str, _Content] = {}
        self.end, self.last, self._breaks = 0, b"", 0
        self.is_cut_off = False  # half a line follows `end`: its writer is not done, or was killed

    def take(self, lines: Iterable[bytes], path: Path) -> None:
        self.is_cut_off = False
        for line in lines:
            try:
                self._take(line)
            except (ValueError, RecursionError) as error:
                if line[:1] == b"{" and line[-1:] != b"\n" and not isinstance(error, ValidationError):
                    self.is_cut_off = True
                    return
                raise GraphError(
                    Problem(_fault(line, error), file=str(path), line=self._breaks + 1)
                ) from None
            self.end, self.last = self.end + len(line), line
            self._breaks += line.endswith(b"\n")

    def _take(self, line: bytes) -> None:
        if not (text := line.decode("utf-8-sig").strip()):
            return
        data = json.loads(text)
        if isinstance(data, dict) and "base64" in data:
            content = _Content.model_validate(data)
            self.contents[content.sha256] = content
        else:
            recording = Recording.model_validate(data)
            self.by_digest.setdefault(recording.digest, {})[recording.key] = recording


def _fault(line: bytes, error: Exception) -> str:
    if line.startswith(_CONFLICT):
        return "This is a marker of a merge conflict. Delete the markers, and keep the lines of both sides."
    cause = "It is not JSON in UTF-8"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    return f"This line is not a recording ({cause}). Delete it, and its call is made again."


def _order(each: Recording) -> Json:
    """The versions of one call of one case are side by side."""
    return each.input, each.repeat, each.place, each.kind, each.name, each.number, each.key


def _text(entries: Iterable[BaseModel]) -> bytes:
    lines = (json.dumps(each.model_dump(exclude_defaults=True), ensure_ascii=False) for each in entries)
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def _content_of(file: FileValue, files: Files) -> _Content:
    data = files.read(file)
    for secret, name in known_secrets().items():
        if secret.encode(errors="replace") in data:
            raise HoldsSecret(
                f'The file "{file["name"]}" holds the value of {name}, so it cannot be recorded.'
            )
    return _Content(sha256=file["sha256"], base64=b64encode(data).decode())


_opened: dict[tuple[int, str], RecordingsFile] = {}  # by process too: a fork may inherit a held lock


def opened(path: Path) -> RecordingsFile:
    """The one reading of a file that the runs in this process share. It may need a `refresh`."""
    real = os.path.realpath(path)
    file = _opened.setdefault((os.getpid(), real), RecordingsFile(Path(real)))
    for key in list(_opened)[:-_KEPT_OPEN]:
        _opened.pop(key, None)
    return file


def add(path: Path, recordings: Sequence[Recording], files: Files) -> None:
    """Add the recordings of one run, and tidy the file. Other runs keep the replies that they had."""
    if not recordings:
        return
    file = opened(path)
    with file.changing():
        new = []
        for each in recordings:
            known = file.replies(each.digest, each.repeat, each.input).get(each.number)
            if known is None or not (known.says_the_same(each) and file.has_files_of(known)):
                new.append(each.model_copy(update={"own": known is not None}))
        file.append(new, files)
        file.rewrite(file.all())


def tidy(path: Path, keep: set[str] | None = None) -> int:
    """Sort the file. With `keep`, drop the recordings that have other keys, and give their number."""
    if not os.path.exists(path):
        return 0
    file = opened(path)
    with file.changing():
        recordings = file.all()
        kept = [each for each in recordings if keep is None or each.key in keep]
        file.rewrite(kept)
    return len(recordings) - len(kept)


def check(path: Path) -> list[Problem]:
    """What keeps the file from being used. It need not exist."""
    try:
        opened(path).refresh()
    except GraphError as error:
        return error.problems
    return []
