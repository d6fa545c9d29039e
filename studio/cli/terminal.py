"""The command's two streams. Results go to stdout; progress, questions and errors go to stderr.

Whatever is written is text: never markup, and never a control sequence. A reader that has left, or a
console that lacks a character, does not end a run.
"""

from __future__ import annotations

import errno
import io
import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from studio.errors import GraphError
from studio.runtime.stdio import use_utf8

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Control characters are spelled out, but for tabs and line breaks."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def styled(*parts: str | tuple[str, str]) -> Text:
    """A line from pieces of text, each with or without a style."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in pairs))


def _silence(stream: TextIO) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _Console(Console):
    def __init__(self, stream: TextIO | None) -> None:
        super().__init__(file=stream or io.StringIO(), markup=False, emoji=False, highlight=False)

    def on_broken_pipe(self) -> None:
        _silence(self.file)  # type: ignore[arg-type]

    def put(self, text: str) -> None:
        """Write and flush, with no styling."""
        try:
            self.file.write(text)
            self.file.flush()
        except OSError as error:
            self.on_broken_pipe()  # or Python would meet the error again as it exits
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second for a closed pipe
                raise

    def say(self, text: str | Text, style: str) -> None:
        if self.is_terminal:
            line = styled((text, style)) if isinstance(text, str) else text
            # Unless it asks to be fitted, the terminal breaks it, so that a command is copied whole.
            self.print(line, soft_wrap=line.overflow is None, overflow=line.overflow, no_wrap=line.no_wrap)
        else:
            self.put(f"{printable(text) if isinstance(text, str) else text.plain}\n")


class Terminal:
    def __init__(self) -> None:
        use_utf8()
        self.out, self.err = _Console(sys.stdout), _Console(sys.stderr)
        self._documents: _Console | None = None

    @property
    def as_json(self) -> bool:
        return self._documents is not None

    @property
    def is_live(self) -> bool:
        """Whether progress can be redrawn in place."""
        return self.err.file.isatty() and not self.err.is_dumb_terminal

    @property
    def is_quiet(self) -> bool:
        """Whether to leave progress out: a program that reads JSON has no use for it."""
        return self.as_json and not self.is_live

    @property
    def can_ask(self) -> bool:
        return not self.as_json and self.err.file.isatty() and bool(sys.stdin) and sys.stdin.isatty()

    def use_json(self, wanted: bool) -> Terminal:
        """Keep stdout for one document. What nodes and their child processes print goes to stderr."""
        if wanted and not self.as_json and sys.stdout:
            self._documents = _Console(os.fdopen(os.dup(1), "w", encoding="ascii"))
            os.dup2(2, 1)
            sys.stdout = sys.stderr
        return self

    def document(self, value: object) -> None:
        """The result, under `--json`."""
        if self._documents is not None and not self._documents.file.closed:
            with self._documents.file:
                self._documents.put(json.dumps(value, indent=2) + "\n")

    def result(self, text: str | Text = "", style: str = "") -> None:
        """A line of the result, unless that is JSON."""
        if not self.as_json:
            self.out.say(text, style)

    def table(self, rows: Sequence[Sequence[str | tuple[str, str]]]) -> None:
        """Aligned columns that are never wrapped or cut, so an id can be copied and searched for."""
        cells = [[styled(cell) for cell in row] for row in rows]
        widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*cells, strict=True)]
        for row in cells:
            for cell, width in zip(row, widths, strict=True):
                cell.align("left", width)
            line = Text("  ").join(row)
            line.rstrip()
            self.result(line)

    def note(self, text: str | Text = "", style: str = "") -> None:
        self.err.say(text, style)

    def failure(self, error: Exception, **more: object) -> None:
        """What ends a command: a message and, under `--json`, the document."""
        from studio.secrets import redact_json

        described = {"type": type(error).__name__, "message": str(error)}
        problems = {"problems": list(map(asdict, error.problems))} if isinstance(error, GraphError) else {}
        told = redact_json(described | problems)
        self.note(told["message"], "red")
        self.document({**more, "error": told})

    def redrawing(self, progress: RenderableType) -> AbstractContextManager[object]:
        """Keep the progress below all else that is written, if the terminal can do that."""
        if not self.is_live:
            return nullcontext()
        shares_screen = self.as_json or self.out.file.isatty()  # with what nodes print
        return Live(
            progress, console=self.err, transient=True, refresh_per_second=12, redirect_stdout=shares_screen
        )

    def ask(self, prompt: str) -> str | None:
        """A line from stdin. `None` at its end, or on Ctrl-C."""
        with suppress(KeyboardInterrupt, UnicodeError):
            self.err.put(printable(prompt))
            if sys.stdin and (line := sys.stdin.readline()):
                return line.strip()
        self.note()
        return None

    def flush(self) -> None:
        self.out.put("")

    def mark(self, status: str) -> tuple[str, str]:
        """A status as a sign and its colour."""
        sign, plain, style = _MARKS.get(status, _MARKS["stopped"])
        return sign if self.is_live and not self.err.options.ascii_only else plain, style


_MARKS = {
    "completed": ("✓", "+", "green"),
    "failed": ("✗", "x", "red"),
    "paused": ("?", "?", "yellow"),
    "stopped": ("!", "!", "yellow"),
    "note": ("·", "-", "dim"),
}
