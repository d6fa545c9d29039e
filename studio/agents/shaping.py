"""A request in the form that one provider's model takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from pydantic_ai.messages import InstructionPart, ModelMessage
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from studio.agents import wire
from studio.agents.exchange import Request
from studio.errors import AgentError, did_you_mean


@dataclass(frozen=True)
class Shaped:
    settings: ModelSettings
    messages: list[ModelMessage]
    parameters: ModelRequestParameters


def shape(model: Model, request: Request, settings: Mapping[str, Any]) -> Shaped:
    return Shaped(_checked(settings), wire.to_messages(request.messages), _parameters(model, request))


def _parameters(model: Model, request: Request) -> ModelRequestParameters:
    parameters = ModelRequestParameters(
        function_tools=[
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in request.tools
        ],
        instruction_parts=[InstructionPart(content=request.instructions)] if request.instructions else [],
    )
    if request.schema is not None:
        # Not every Gemini model takes a response schema along with tools.
        clash = request.tools and model.system == "google"
        enforced = model.profile.get("supports_json_schema_output") and not clash
        parameters.output_mode = "native" if enforced else "prompted"
        parameters.output_object = OutputObjectDefinition(wire.as_object(request.schema), name="reply")
    return parameters


def _checked(settings: Mapping[str, Any]) -> ModelSettings:
    """Refuse unknown settings, which pydantic-ai would ignore, so that a typo is noticed."""
    known = ModelSettings.__optional_keys__
    for name in settings:
        if name == "max_retries":
            raise AgentError("`max_retries` would hide requests from the ledger. Give the node a `retry`.")
        if name not in known and not name.startswith(("openai_", "anthropic_", "google_")):
            raise AgentError(
                f'"{name}" is not a model setting.{did_you_mean(name, known)} '
                "Fields that only your server knows go under `extra_body`."
            )
    return cast(ModelSettings, {**settings, "max_retries": 0})
