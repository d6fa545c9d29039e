"""One streamed request through pydantic-ai's direct API. All of it runs on the network loop."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import StreamedResponse

from studio.agents.exchange import OnText, Request, Response
from studio.agents.network.connections import borrowed
from studio.agents.network.proxies import naming_bad_proxies
from studio.agents.remote.diagnosis import explain
from studio.agents.remote.endings import check_ending
from studio.agents.remote.endpoint import Endpoint
from studio.agents.remote.file_rules import blaming_files, check_files
from studio.agents.remote.providers import Provider
from studio.agents.remote.replies import from_response, relay_text
from studio.agents.remote.shaping import shape
from studio.agents.remote.silence import DEFAULT_TIMEOUT, Silence
from studio.agents.remote.tap import Tap
from studio.agents.remote.usage import usage_of

_client: ContextVar[httpx2.AsyncClient] = ContextVar("studio_client")
_tap: ContextVar[Tap] = ContextVar("studio_tap")


class _Relay(httpx2.AsyncClient):
    """The client that an SDK keeps. It sends each request through the client which that call has borrowed."""

    def __init__(self) -> None:
        timeout = httpx2.Timeout(DEFAULT_TIMEOUT, connect=10)
        super().__init__(timeout=timeout, transport=httpx2.AsyncBaseTransport())

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        return _tap.get().on(await _client.get().send(request, **options))


@lru_cache(maxsize=128)
def sdk_model(provider: Provider, endpoint: Endpoint) -> SdkModel:
    """Every plan in the process shares it, since it is slow to make and keeps nothing of a call."""
    return SdkModel(provider, endpoint)


class SdkModel:
    def __init__(self, provider: Provider, endpoint: Endpoint) -> None:
        self._endpoint, self._provider = endpoint, provider.id
        with naming_bad_proxies():
            self._model = provider.connect(endpoint, _Relay())

    async def stream(self, request: Request, settings: Mapping[str, Any], on_text: OnText) -> Response:
        async with borrowed(self._model.base_url or "", repeatable=True) as client:
            return await self.stream_over(client, request, settings, on_text)

    async def stream_over(
        self, client: httpx2.AsyncClient, request: Request, settings: Mapping[str, Any], on_text: OnText
    ) -> Response:
        _client.set(client)
        check_files(self._model, self._provider, request)
        shaped = shape(self._model, request, settings)
        _tap.set(tap := Tap())
        silence = Silence(settings, tap, request.on_wait)
        events: StreamedResponse | None = None
        try:
            async with model_request_stream(
                self._model,
                shaped.messages,
                model_settings=shaped.settings,
                model_request_parameters=shaped.parameters,
                instrument=False,
            ) as events:
                await relay_text(events, on_text, silence.hear)
                reply = events.get()
        except Exception as error:
            partial = events.get() if events is not None else None
            usage = usage_of(partial, tap) if partial and tap.has_total else None
            ours = explain(error, self._endpoint, settings, silence.was_broken, usage)
            # Not chained: a provider's error may quote the key.
            raise blaming_files(ours, self._endpoint.model, request) from None
        finally:
            silence.end()
        response = from_response(reply, request, usage_of(reply, tap))
        check_ending(reply, response, self._endpoint)
        return response
