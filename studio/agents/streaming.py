"""One streamed request through pydantic-ai's direct API. All of it runs on the network loop."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, cast

import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    InstructionPart,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from studio.agents import wire
from studio.agents.diagnosis import check_ending, explain
from studio.agents.exchange import OnText, Request, Response
from studio.agents.providers import Endpoint, Provider
from studio.errors import AgentError, did_you_mean


@cache
def _client(process: int) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(600, connect=10), limits=httpx2.Limits(max_connections=None)
    )


class Connection:
    def __init__(self, provider: Provider, endpoint: Endpoint, settings: Mapping[str, Any]) -> None:
        self._endpoint, self._settings = endpoint, _checked(settings)
        self._model = provider.connect(endpoint, _client(os.getpid()))

    async def stream(self, request: Request, on_text: OnText) -> Response:
        messages = wire.to_messages(request.messages)
        parameters = self._parameters(request)
        started = False
        try:
            async with model_request_stream(
                self._model,
                messages,
                model_settings=self._settings,
                model_request_parameters=parameters,
                instrument=False,
            ) as events:
                started = True
                async for event in events:
                    match event:
                        case PartStartEvent(part=TextPart(content=text)) if text:
                            on_text(text)
                        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)) if text:
                            on_text(text)
                reply: ModelResponse = events.get()
        except Exception as error:
            # Not chained: a provider's error may quote the key.
            raise explain(error, self._endpoint, started) from None
        response = wire.from_response(reply, request.schema)
        check_ending(reply, response, self._endpoint)
        return response

    def _parameters(self, request: Request) -> ModelRequestParameters:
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
            clash = request.tools and self._model.system == "google"
            enforced = self._model.profile.get("supports_json_schema_output") and not clash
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
