"""The values that a command line gives: `--input JSON|@FILE|@-` and `--set KEY=VALUE`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import TypeAlias

from studio.cli.terminal import Terminal
from studio.errors import InputError, NotFound, did_you_mean
from studio.graph.channels import Channel
from studio.graph.expressions.value_types import type_of
from studio.graph.fields import Json
from studio.service.typed_text import type_wanted, typed
from studio.text.decoding import decode_data, unfenced
from studio.text.file_names import is_binary, media_type_of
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
        if not (text := unfenced(self.text(written))).strip():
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

    def assignments(self, settings: Iterable[str] | None) -> dict[str, Written]:
        """Parse `KEY=VALUE` settings. What a value is depends on its channel, so none is converted yet."""
        given: dict[str, Written] = {}
        for setting in settings or ():
            key, equals, written = setting.partition("=")
            if not equals or not (key := key.strip()):
                raise InputError(f"--set {quoted(setting)} is not of the form KEY=VALUE.")
            if not _names_file(written):
                given[key] = self.text(written)
            else:
                earlier = before.paths if isinstance(before := given.get(key), OnDisk) else []
                given[key] = OnDisk([*earlier, *_paths(written[1:])], written, self)
        return given

    def text(self, written: str) -> str:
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
                raise _no_file(name) from None
        decoded = decode_data(content, name, self.encoding)
        if decoded.note:
            self.terminal.note(decoded.note, "yellow")
        return decoded.text


_AS_DOCUMENT = " For a document's own text, give it to a channel of type `file`, and use an `extract` node."
_AS_FILES = " For a list of text files, give the channel `schema: {items: {format: file}}`."


@dataclass
class OnDisk:
    """What `KEY=@PATH` gave, once or more. Its channel gets the files, or the last one's text."""

    paths: list[Path]
    written: str  # the last
    reader: ValueReader

    @cached_property
    def text(self) -> str:
        return self.reader.text(self.written)

    def value(self, channel: Channel | None) -> Json:
        wanted, paths = type_wanted(channel), self.paths
        has_binary = any(is_binary(media_type_of(path.name)) for path in paths)
        is_pattern = paths[-1] != _path(self.written[1:])
        if wanted == "file" and len(paths) > 1:
            raise InputError(f"It holds one file, but {len(paths):,} were given. Make it a list.")
        if wanted == "file" or (wanted == "any" and has_binary and not is_pattern and len(paths) == 1):
            return paths[0]
        if (channel and channel.holds_files) or (wanted in ("any", "list") and (has_binary or is_pattern)):
            return paths
        if wanted == "messages" and (has_binary or is_pattern):
            return [{"role": "user", "content": [{"type": "file", "file": path} for path in paths]}]
        if is_pattern:
            raise InputError(
                f"{self.written} is a pattern, but the channel takes one file's text. Name the file."
            )
        if has_binary:
            self.reader.terminal.note(f"{paths[-1].name} is read as if it were text.{_AS_DOCUMENT}", "yellow")
        text = self.text
        try:
            return typed(text, channel)
        except InputError as error:
            raise InputError(f"{error}{_AS_FILES * (wanted == 'list')}") from None


Written: TypeAlias = str | OnDisk


def _names_file(written: str) -> bool:
    return written.startswith("@") and not written.startswith("@@") and written != "@-"


def _path(name: str) -> Path:
    return Path(os.path.expanduser(name))


def _paths(name: str) -> list[Path]:
    """The file of this name, or else those that it matches as a pattern."""
    if os.path.exists(path := _path(name)):
        return [path]
    if not (found := sorted(filter(os.path.isfile, glob(str(path), recursive=True)))):
        raise _no_file(name)
    return list(map(Path, found))


def _no_file(name: str) -> NotFound:
    return NotFound(f"There is no file {name}. For text that starts with @, write @@.")


def text_of(written: Written) -> str:
    return written if isinstance(written, str) else written.text


def typed_values(texts: Mapping[str, Written], channels: Mapping[str, Channel]) -> dict[str, Json]:
    """A file is a `Path` here, which its thread will store."""
    values = {}
    for name, text in texts.items():
        if channels and name not in channels:
            advice = did_you_mean(name, channels) or f" The channels are: {', '.join(channels)}."
            raise InputError(f'"{name}" is not a channel.{advice}')
        try:
            channel = channels.get(name)
            values[name] = typed(text, channel) if isinstance(text, str) else text.value(channel)
        except InputError as error:
            raise InputError(f'Channel "{name}": {error}') from None
    return values
