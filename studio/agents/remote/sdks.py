"""Making pydantic-ai's model for an endpoint. Its registry picks the model class and the profile."""

from __future__ import annotations

import inspect
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from httpx2 import AsyncClient
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.profiles.groq import groq_model_profile
from pydantic_ai.profiles.mistral import mistral_model_profile
from pydantic_ai.providers import Provider, infer_provider_class

from studio.agents.remote.endpoint import Endpoint
from studio.errors import AgentError
from studio.secrets import redact

NO_KEY = "none"  # The SDKs insist on a key, and would otherwise look for one themselves.
OPENAI_HOST = "api.openai.com"

# The end of an address that the SDK adds itself.
_ADDED = {
    "anthropic": "/v1",
    "cloudflare": "/ai/v1",
    "google": "/v1beta",
    "google-interactions": "/v1beta",
    "groq": "/openai/v1",
    "mistral": "/v1",
}
_ARGUMENTS = {"api_key": "token", "base_url": "api_base"}  # as a few providers call them

_OWN_SERVER = {
    # Local servers enforce a schema while sampling, but do not show it to the model.
    "native_output_requires_schema_in_instructions": True,
    # Many chat templates take only one.
    "openai_chat_supports_multiple_system_messages": False,
}


def connect(
    kind: str, to: Endpoint, client: AsyncClient | None, signs_in: bool, host_kind: str | None
) -> Model:
    to = replace(to, key=to.key or (None if signs_in else NO_KEY))
    if client is not None and "google" not in kind:  # Google's requests would lose their own query
        to = _without_query(to, client)
    try:
        if host_kind:
            with suppress(ImportError, UserError):  # its SDK is missing, or does not know the model's name
                model = _model(host_kind, to, None if host_kind == "groq" else client)  # Groq's is on httpx
                _adjust(
                    model, {"supports_tools": True}
                )  # some profiles deny it of any model they do not know
                return model
        model = _model(_openai_kind(to) if kind == "openai" else kind, to, client)
    except (ImportError, AgentError):
        raise
    except Exception as error:  # each SDK has errors of its own for a bad region, profile or credential
        raise AgentError(redact(f'The provider "{kind}" cannot be used: {error}')) from None
    _adjust(model, _without_sdk(host_kind, to.model))
    return model


def load(kind: str) -> None:
    with suppress(ImportError):
        infer_provider_class(kind)


def _without_query(to: Endpoint, client: AsyncClient) -> Endpoint:
    """The SDKs would put a request's path after the query, so the client adds the query instead."""
    if to.address is None:
        return to
    parts = urlsplit(to.address)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    client.params = query
    version = (("api_version", query["api-version"]),) if "api-version" in query else ()
    address = parts._replace(path=path, query="", fragment="").geturl()
    return replace(to, address=address, options=(*to.options, *version))


def _openai_kind(to: Endpoint) -> str:
    """Other servers speak Chat Completions. So does OpenAI, but not with tools for all of its models."""
    if to.address is None:
        return "openai"
    profile = infer_provider_class("openai").model_profile(to.model) or {}
    restricted = profile.get("openai_chat_function_tools_require_reasoning_off")
    return "openai" if restricted and urlsplit(to.address).hostname == OPENAI_HOST else "openai-chat"


def _model(kind: str, to: Endpoint, client: AsyncClient | None) -> Model:
    provider = _provider(kind, to, client)
    model = infer_model(f"{kind}:{to.model}", lambda _: provider)
    # Otherwise a cut stream reads as a complete one.
    _adjust(model, {"openai_chat_streaming_requires_finish_reason": True})
    if kind in ("openai-chat", "ollama", "vllm", "litellm"):
        _adjust(model, _OWN_SERVER)
    if model.system == "bedrock":
        # botocore has no setting for each request, and its retries would be in no ledger.
        retries = {"unique_id": "retry-config-bedrock-runtime"}
        provider.client.meta.events.unregister("needs-retry.bedrock-runtime", **retries)
    return model


def _adjust(model: Model, changes: ModelProfile | dict[str, Any]) -> None:
    model.profile.update(changes)  # type: ignore[typeddict-item]


def _without_sdk(kind: str | None, model: str) -> dict[str, Any]:
    """What a host needs whose own model class is not installed."""
    if kind == "groq":
        return {"supports_json_schema_output": model.startswith("openai/"), **groq_model_profile(model)}
    if kind == "mistral":
        return {**mistral_model_profile(model), "openai_chat_supports_max_completion_tokens": False}
    return {}


def _provider(kind: str, to: Endpoint, client: AsyncClient | None) -> Provider[Any]:
    if kind.startswith("gateway/"):
        from pydantic_ai.providers.gateway import gateway_provider

        route: Any = kind.removeprefix("gateway/")
        return gateway_provider(route, api_key=to.key, base_url=to.address, http_client=client)
    if kind in ("azure", "azure-responses"):
        return _azure(to, client)
    make: Any = infer_provider_class(kind)
    address = to.address and to.address.removesuffix(_ADDED.get(kind, ""))
    if kind == "xai":
        xai = make(api_key=to.key, api_host=address and urlsplit(address).netloc)
        xai._lazy_client._kwargs["channel_options"] = [
            ("grpc.enable_retries", 0)
        ]  # it has no argument for it
        return xai  # type: ignore[no-any-return]
    if address and kind in ("ollama", "vllm") and not urlsplit(address).path:
        address += "/v1"
    given: dict[str, Any] = {
        "api_key": to.key,
        "base_url": address,
        "http_client": client,
        **dict(to.options),
    }
    if kind == "google-interactions":  # it has no setting for each request
        given["retry_options"] = {"attempts": 1}
    given |= {other: given[usual] for usual, other in _ARGUMENTS.items()}
    taken = inspect.signature(make).parameters
    return make(**{name: given[name] for name in taken if given.get(name)})  # type: ignore[no-any-return]


def _azure(to: Endpoint, client: AsyncClient | None) -> Provider[Any]:
    """The address may be a resource's, a deployment's or the v1 API's, and each is asked differently."""
    from openai import AsyncAzureOpenAI, AsyncOpenAI
    from pydantic_ai.providers.azure import AzureProvider

    if to.address is None:
        raise AgentError(
            "Azure needs your resource's address. Give `base_url`, or set AZURE_OPENAI_ENDPOINT."
        )
    parts, version = urlsplit(to.address), dict(to.options).get("api_version")
    address, resource = to.address, parts.path in ("", "/openai")
    if resource and (parts.hostname or "").endswith(".models.ai.azure.com"):
        address, version = f"{address}/v1", None
    elif resource:
        address = parts._replace(path="/openai" if version else "/openai/v1").geturl()
    sdk: Any
    if version and (resource or "/deployments/" in parts.path):
        sdk = AsyncAzureOpenAI(base_url=address, api_version=version, api_key=to.key, http_client=client)
    else:
        sdk = AsyncOpenAI(base_url=address, api_key=to.key, http_client=client)
    return AzureProvider(openai_client=sdk)
