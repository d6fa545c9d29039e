"""An entry of a graph's `notify`: which events of a thread are posted where."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

from studio.graph.fields import Name, Role, Settings

Event = Literal["pause", "completed", "failed", "crashed", "stopped"]
EVENTS: tuple[Event, ...] = get_args(Event)
# All that its templates can read.
TEMPLATE_NAMES = ("event", "message", "link", "graph", "thread_id", "env")


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Notify(Settings):
    """Posts to Slack, or to any URL, when something happens to a thread."""

    on: Annotated[list[Event], BeforeValidator(_as_list)] = Field(default_factory=list)
    """The events that are posted."""
    url: Annotated[str | None, Role.TEMPLATE] = None
    """Use `{{ env.NAME }}` for an address that is a secret, as Slack's is: it is never stored."""
    json_: Annotated[Any, Role.TEMPLATE] = Field(None, alias="json")
    """The body. With none, it has the message and the link, in a form that Slack shows."""
    headers: Annotated[dict[str, Name], Role.TEMPLATE] = Field(default_factory=dict)
    """Use `{{ env.NAME }}` for a secret: it is never stored."""

    @model_validator(mode="before")
    @classmethod
    def _bare_on(cls, data: object) -> object:
        """Data that a YAML 1.1 library has read, such as PyYAML, has `True` for the key `on`."""
        if isinstance(data, Mapping) and True in data:
            return {"on" if key is True else key: value for key, value in data.items()}
        return data
