"""A graph as a tool: its name, the schema of its arguments, and the input that they stand for."""

from __future__ import annotations

import re
from collections.abc import Mapping

from studio.agents.tools.names import with_digest
from studio.engine.inline_files import Saver, from_base64
from studio.errors import InputError
from studio.graph.channels import Channel
from studio.graph.edits.usage import use_by_python
from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.graph.model import Graph
from studio.graph.reply_schemas import JSON_TYPES
from studio.service.replies.conversation import conversation_of, opening, user_message
from studio.service.replies.inputs import inputs_of, written_in
from studio.service.replies.intake import is_made_from_text
from studio.text.file_names import plain_name

GET_THREAD = "get_thread"

# No part of such a path holds "__", so no two of them give the same name.
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*([_/-][A-Za-z0-9]+)*\.graph\.yaml")
_FILE = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The file's name, with its suffix."},
        "base64": {"type": "string", "description": "Its content."},
    },
    "required": ["name", "base64"],
}


def tool_name(path: str) -> str:
    """It depends on the path alone, so adding a graph never renames another or takes its name."""
    name = path.removesuffix(".graph.yaml").replace("/", "__")
    return name if _PLAIN.fullmatch(path) and len(name) <= 64 and name != GET_THREAD else with_digest(path)


def input_schema(graph: Graph) -> dict[str, Json]:
    python = {name: use_by_python(graph, [name]) for name in graph.nodes}
    written = written_in(graph).union(*(use.writes for use in python.values()))
    inputs = {
        name: it
        for name, it in inputs_of(graph, python).items()
        if not (name in written and _is_a_collection(it))
    }
    if (conversation := conversation_of(graph)) is not None:
        if graph.state[conversation].required or not is_made_from_text(graph):
            inputs[conversation] = graph.state[conversation]
        else:
            inputs.pop(conversation, None)
    definitions: dict[str, Json] = {}
    properties = {name: _property(name, it, name == conversation, definitions) for name, it in inputs.items()}
    required = [name for name, it in inputs.items() if it.required or name == conversation]
    return {"type": "object", "properties": properties, "required": required} | (
        {"$defs": definitions} if definitions else {}
    )


def _is_a_collection(channel: Channel) -> bool:
    """Whether it starts empty and gathers what is written, with no sign that a caller is to add to it."""
    return channel.effective_reducer != "replace" and not (
        channel.required or channel.description or channel.default
    )


def _property(name: str, channel: Channel, is_conversation: bool, definitions: dict[str, Json]) -> Json:
    about: dict[str, Json] = {"description": channel.description} if channel.description else {}
    if is_conversation or channel.type == "messages":
        return {"type": "string", "description": "The message to send."} | about
    if channel.type == "file" or channel.holds_files:
        return ({"type": "array", "items": _FILE} if channel.holds_files else _FILE) | about
    prefix = re.sub(r"\W", "_", name, flags=re.ASCII)
    schema = _moved(channel.json_schema or {}, prefix)
    for key in ("$defs", "definitions"):
        definitions |= {f"{prefix}.{each}": it for each, it in schema.pop(key, {}).items()}
    schema = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    if f"'#/$defs/{prefix}'" in repr((schema, definitions)):  # it refers to itself
        definitions[prefix] = schema
    kind = {"type": JSON_TYPES[channel.type]} if channel.type in JSON_TYPES else {}
    # Some providers refuse a tool whose array has no `items`.
    items: dict[str, Json] = {"items": {}} if channel.type == "list" else {}
    default = {} if channel.default is None else {"default": channel.default}
    return kind | items | schema | about | default


def _moved(schema: Json, prefix: str) -> Json:
    """The schema, with its references leading to the definitions at the top of the tool's."""
    if isinstance(schema, list):
        return [_moved(each, prefix) for each in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _moved(value, prefix) for key, value in schema.items()}
    if isinstance(target := moved.get("$ref"), str) and target.startswith("#"):
        named = re.fullmatch(r"#/(?:\$defs|definitions)/(.+)", target)
        moved["$ref"] = f"#/$defs/{prefix}.{named[1]}" if named else f"#/$defs/{prefix}{target[1:]}"
    return moved


def input_from(graph: Graph, arguments: Mapping[str, Json], files: Saver) -> dict[str, Json]:
    """This stores the files among the arguments. The thread checks the rest, as it does any input."""
    values, conversation = dict(arguments), conversation_of(graph)
    if conversation and not is_made_from_text(graph) and not _says_something(values.get(conversation)):
        raise InputError(f'Give the text of the message to send as "{conversation}".')
    for name, value in arguments.items():
        if (channel := graph.state.get(name)) is None:
            continue
        if value is None and not channel.required:  # as some models fill in what they would leave out
            del values[name]
        elif isinstance(value, str) and (name == conversation or channel.type == "messages"):
            values[name] = [*opening(channel), user_message(value)]
        elif channel.type == "file":
            values[name] = _file(name, value, files)
        elif channel.holds_files and isinstance(value, list):
            values[name] = [_file(name, each, files) for each in value]
    return values


def _says_something(given: Json) -> bool:
    return bool(given.strip() if isinstance(given, str) else isinstance(given, list | dict) and given)


def _file(name: str, given: Json, files: Saver) -> Json:
    match given:
        case {"name": str(file_name), "base64": str(data)}:
            try:
                return from_base64(data, None, plain_name(file_name)).stored(files)
            except ValueError as error:
                raise InputError(f'The file in "{name}" cannot be read: {error}.') from None
    if not is_file(given):
        raise InputError(f'Give a file in "{name}" as an object with its "name" and its content in "base64".')
    return given
