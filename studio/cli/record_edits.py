"""Edits of records that are typed at the terminal."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from studio.cli.values import Written, text_of
from studio.errors import InputError, did_you_mean
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.record_schemas import faults
from studio.text.strict_json import parse_json


def as_whole_edit(typed: str, values: Mapping[str, Json], edits: Mapping[str, Written]) -> str:
    """`invoice.total=125` as an edit of all of `invoice`. Any other line stays as it is."""
    place, equals, text = typed.partition("=")
    name, *keys = place.strip().split(".")
    if not (equals and keys and name in values) or place.strip() in values:
        return typed
    whole = part = json.loads(json.dumps(values[name]))
    if name in edits:
        with suppress(ValueError):
            whole = part = parse_json(text_of(edits[name]))
    for key in keys:
        if not isinstance(part, dict) or key not in part:
            advice = did_you_mean(key, part) if isinstance(part, dict) else ""
            raise InputError(
                f'There is no field "{place.strip()}".{advice} Type "edit {name}" to change all of it.'
            )
        record, part = part, part[key]
    record[keys[-1]] = text.strip()
    if not isinstance(part, str):  # text stays text, such as 0412
        with suppress(ValueError):
            record[keys[-1]] = parse_json(text)
    return f"{name}={json.dumps(whole, ensure_ascii=False, indent=2)}"


def check_schemas(values: Mapping[str, Json], channels: Mapping[str, Channel]) -> None:
    for name, value in values.items():
        channel = channels.get(name, Channel())
        # Files are still paths here, and are checked once they are stored.
        schema = None if channel.type == "file" or channel.holds_files else channel.json_schema
        if schema and value is not None and (found := faults(schema, value, name)):
            raise InputError("\n".join(map(str, found)))
