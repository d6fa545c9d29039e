"""One streamed request through pydantic-ai's direct API. All of it runs on the network loop."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from functools import lru_cache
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
from studio.agents.connections import borrowed
from studio.agents.diagnosis import check_ending, explain
from studio.agents.exchange import OnText, Request, Response
from studio.agents.providers import Endpoint, Provider
from studio.errors import AgentError, did_you_mean

_client: ContextVar[httpx2.AsyncClient] = ContextVar("studio_client")


class _Relay(httpx2.AsyncClient):
    """The client that an SDK keeps. It sends each request through the client which that call has borrowed."""

    def __init__(self) -> None:
        super().__init__(timeout=httpx2.Timeout(600, connect=10), transport=httpx2.AsyncBaseTransport())

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        return await _client.get().send(request, **options)


@lru_cache(maxsize=128)
def sdk_model(provider: Provider, endpoint: Endpoint) -> SdkModel:
    """Every plan in the process shares it, since it is slow to make and keeps nothing of a call."""
    return SdkModel(provider, endpoint)


class SdkModel:
    def __init__(self, provider: Provider, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._model = provider.connect(endpoint, _Relay())

    async def stream(self, request: Request, settings: Mapping[str, Any], on_text: OnText) -> Response:
        async with borrowed(self._model.base_url or "", repeatable=True) as client:
            return await self.stream_over(client, request, settings, on_text)

    async def stream_over(
        self, client: httpx2.AsyncClient, request: Request, settings: Mapping[str, Any], on_text: OnText
    ) -> Response:
        _client.set(client)
        model_settings = _checked(settings)
        messages = wire.to_messages(request.messages)
        parameters = self._parameters(request)
        started = False
        try:
            async with model_request_stream(
                self._model,
                messages,
                model_settings=model_settings,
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
