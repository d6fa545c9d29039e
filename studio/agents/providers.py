"""The providers that `model: "PROVIDER:NAME"` can name. Their SDKs load only when one is connected to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from studio.errors import AgentError, install_advice

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model
    from pydantic_ai.profiles.openai import OpenAIModelProfile

NO_KEY = "none"  # The SDKs insist on a key, even for a server that wants none.


@dataclass(frozen=True)
class Endpoint:
    model: str
    address: str | None
    place: str  # for messages: the address, or else the provider's name
    variable: str  # that holds the key
    key: str | None = field(repr=False)


@dataclass(frozen=True)
class Provider:
    id: str  # as the ledger and genai-prices know it
    key_variables: tuple[str, ...]
    address_variable: str
    connect: Callable[[Endpoint, AsyncClient], Model]
    local_address: str | None = None


def _compatible() -> OpenAIModelProfile:
    return {
        # Otherwise a cut stream reads as a complete one.
        "openai_chat_streaming_requires_finish_reason": True,
        # Local servers enforce a schema while sampling, but do not show it to the model.
        "native_output_requires_schema_in_instructions": True,
        # Many chat templates take only one.
        "openai_chat_supports_multiple_system_messages": False,
    }


def _openai(to: Endpoint, client: AsyncClient, responses: bool = False) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=to.address, api_key=to.key or NO_KEY, http_client=client)
    if responses or to.address is None:
        return OpenAIResponsesModel(to.model, provider=provider)
    return OpenAIChatModel(to.model, provider=provider, profile=_compatible())


def _anthropic(to: Endpoint, client: AsyncClient) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    address = to.address and to.address.removesuffix("/v1")  # the SDK adds it
    provider = AnthropicProvider(base_url=address, api_key=to.key or NO_KEY, http_client=client)
    return AnthropicModel(to.model, provider=provider)


def _gemini(to: Endpoint, client: AsyncClient) -> Model:
    try:
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider
    except ImportError:
        raise AgentError(f"Gemini needs an extra. {install_advice('gemini')}") from None

    address = to.address and to.address.removesuffix("/v1beta")
    provider = GoogleProvider(base_url=address, api_key=to.key or NO_KEY, http_client=client)
    return GoogleModel(to.model, provider=provider)


def _ollama(to: Endpoint, client: AsyncClient) -> Model:
    from pydantic_ai.models.ollama import OllamaModel
    from pydantic_ai.providers.ollama import OllamaProvider

    address = to.address if urlsplit(to.address).path else f"{to.address}/v1"
    provider = OllamaProvider(base_url=address, api_key=to.key or NO_KEY, http_client=client)
    return OllamaModel(to.model, provider=provider, profile=_compatible())


_OPENAI = Provider("openai", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", _openai)
_GOOGLE = Provider("google", ("GEMINI_API_KEY", "GOOGLE_API_KEY"), "GOOGLE_GEMINI_BASE_URL", _gemini)

PROVIDERS = {
    "openai": _OPENAI,
    "openai-responses": replace(_OPENAI, connect=partial(_openai, responses=True)),
    "anthropic": Provider("anthropic", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", _anthropic),
    "gemini": _GOOGLE,
    "google": _GOOGLE,
    "ollama": Provider("ollama", ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", _ollama, "http://localhost:11434"),
}
