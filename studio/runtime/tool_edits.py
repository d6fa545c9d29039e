"""A person's edits of a tool call's arguments, checked against the parameters that its pause holds."""

from __future__ import annotations

from collections.abc import Mapping

from studio.agents.tools.arguments import Parameters
from studio.engine.channels import Channels
from studio.engine.values import thaw
from studio.engine.writes import updates_of
from studio.errors import InputError
from studio.graph.channels import Channel, ChannelType
from studio.graph.fields import Json
from studio.runtime.inputs import checked
from studio.runtime.run import Pause

_CHANNEL_TYPES: dict[str, ChannelType] = {
    "string": "string",
    "number": "number",
    "integer": "integer",
    "boolean": "boolean",
    "array": "list",
    "object": "object",
}


def checked_arguments(pause: Pause, updates: Mapping[str, Json]) -> dict[str, Json]:
    """The edits as the tool is to get them. Raises `InputError`."""
    tool, editable = pause.data["tool"], pause.data.get("edit", {})
    for name in updates:
        if name not in editable:
            allowed = f"Only these can: {', '.join(editable)}." if editable else "Reject it, with a comment."
            raise InputError(f'"{name}" cannot be edited in this call of {tool}. {allowed}')
    parameters = Parameters(thaw(pause.data["parameters"]))
    edits = thaw(updates_of(checked(Channels({}), "The answer", updates, {}, "replace")))
    edits |= parameters.mended(edits)
    # Null means the default only where that is null: any other would be a value that nobody has seen.
    unset = {name for name, default in parameters.defaults().items() if default is None}
    to_check = [name for name, value in edits.items() if value is not None or name not in unset]
    if faults := parameters.faults(thaw(pause.data["arguments"]) | edits, to_check):
        raise InputError(f"The edit does not fit the parameters of {tool} ({faults}).")
    return dict(edits)


def as_channels(pause: Pause) -> dict[str, Channel]:
    """A channel like each argument that may be edited, which says how to read what is typed for it."""
    parameters, channels = Parameters(pause.data.get("parameters", {})), {}
    for name, value in pause.data.get("edit", {}).items():
        types, schema = parameters.types(name) - {"null"}, parameters.declared.get(name)
        about = schema.get("description") if isinstance(schema, dict) else None
        if len(types) == 1:
            kind = _CHANNEL_TYPES.get(types.pop(), "any")
        else:
            kind = "string" if isinstance(value, str) and not types else "any"
        channels[name] = Channel(type=kind, description=about and str(about))
    return channels
