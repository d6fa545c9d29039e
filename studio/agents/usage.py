"""What a provider says that a reply used."""

from __future__ import annotations

from dataclasses import fields

from pydantic_ai.messages import ModelResponse

from studio.agents.exchange import Usage


def usage_of(reply: ModelResponse) -> Usage | None:
    usage = Usage(**{count.name: getattr(reply.usage, count.name) for count in fields(Usage)})
    return None if usage == Usage() else usage
