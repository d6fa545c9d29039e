"""How a model call that is held up is put into words, from the data of its event."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_LIMITS = {
    "node": "what is left of the node's timeout",
    "default": "the default of the agent's settings.timeout",
    "kept_alive": "the agent's settings.timeout, which each of the provider's pings starts anew",
}


def next_try(retry: Mapping[str, Any]) -> str:
    """What follows a `node_retry`."""
    return f"asking {retry['model']} instead" if is_switch(retry) else f"trying again in {retry['wait']:g} s"


def is_switch(retry: Mapping[str, Any]) -> bool:
    return retry["type"] == "Fallback" and "model" in retry


def silence_in_brief(wait: Mapping[str, Any], since_event: float = 0) -> str:
    limit = "" if wait["limit"] is None else f", limit {_length(wait['limit'])}"
    return f"silent for {_length(int(wait['seconds'] + max(since_event, 0)))}{limit}"


def silence(wait: Mapping[str, Any], since_event: float = 0) -> str:
    """A `waiting` event, as it stands some seconds after it was sent."""
    waited = _length(int(wait["seconds"] + max(since_event, 0)))
    said = f"{wait['model']} has said nothing for {waited}."
    if wait["limit"] is None:
        return f"{said} There is no limit."
    source = _LIMITS.get(wait["setting"], f"the agent's settings.{wait['setting']}")
    return f"{said} The limit is {_length(wait['limit'])}: {source}."


def _length(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{round(seconds)} s" if minutes < 2 else f"{minutes} min" + (f" {rest} s" if rest else "")
