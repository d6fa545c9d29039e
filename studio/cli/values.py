"""The values that a command line gives: `--input JSON|@FILE|@-` and `--set KEY=VALUE`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from studio.cli.terminal import Terminal
from studio.errors import InputError, NotFound, did_you_mean
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import type_of
from studio.graph.fields import Json
from studio.service.typed_text import typed
from studio.text.decoding import decode_data, unfenced
from studio.text.files import MAX_DATA_BYTES, read_data
from studio.text.strict_json import parse_json
from studio.text.wording import quoted


@dataclass(frozen=True)
class ValueReader:
    """Reads values from the command line and from the files that it names."""

    terminal: Terminal  # for the note on a file whose encoding was guessed
    encoding: str | None  # from `--encoding`

    def input(self, written: str | None) -> dict[str, Json]:
        if written is None:
            return {}
        where = "--input" if not written.startswith("@") else "stdin" if written == "@-" else written[1:]
        example = 'Give an object such as {"topic": "tides"}, @FILE, or use --set KEY=VALUE.'
        if not written.startswith(("@", "{")) and os.path.isfile(written):
            raise InputError(f"--input takes JSON. To read it from a file, write --input @{written}")
        if not (text := unfenced(self._text(written))).strip():
            raise InputError(f"{where} is empty. {example}")
        try:
            value = parse_json(text)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
            raise InputError(f"{where} is not JSON: {cause}. {example}") from None
        except ValueError as error:
            raise InputError(f"{where} is not JSON: {error}.") from None
        if not isinstance(value, dict):
            found = "null" if value is None else f"a JSON {type_of(value)}"
            raise InputError(f"{where} holds {found}. {example}")
        return value

    def assignments(self, settings: Iterable[str] | None) -> dict[str, str]:
        """Parse `KEY=VALUE` settings, leaving each value as text."""
        texts = {}
        for setting in settings or ():
            key, equals, written = setting.partition("=")
            if not equals or not key.strip():
                raise InputError(f"--set {quoted(setting)} is not of the form KEY=VALUE.")
            texts[key.strip()] = self._text(written)
        return texts

    def _text(self, written: str) -> str:
        """Expand `@FILE` to a file's text, `@-` to stdin's, and `@@` to a plain `@`."""
        if not written.startswith("@") or written.startswith("@@"):
            return written.removeprefix("@")
        if written == "@-":
            name, content = "stdin", sys.stdin.buffer.read(MAX_DATA_BYTES) if sys.stdin else b""
        else:
            name = written[1:]
            try:
                content = read_data(Path(name).expanduser())
            except (NotFound, RuntimeError):
                raise NotFound(f"There is no file {name}. For text that starts with @, write @@.") from None
        decoded = decode_data(content, name, self.encoding)
        if decoded.note:
            self.terminal.note(decoded.note, "yellow")
        return decoded.text


def typed_values(texts: Mapping[str, str], channels: Mapping[str, Channel]) -> dict[str, Json]:
    values = {}
    for name, text in texts.items():
        if channels and name not in channels:
            advice = did_you_mean(name, channels) or f" The channels are: {', '.join(channels)}."
            raise InputError(f'"{name}" is not a channel.{advice}')
        try:
            values[name] = typed(text, channels.get(name))
        except InputError as error:
            raise InputError(f'Channel "{name}": {error}') from None
    return values
