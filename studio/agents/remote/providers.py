"""The providers that `model: "PROVIDER:NAME"` can name. Their SDKs load only when one is connected to.

pydantic-ai has the model classes and the profiles. This table has what must be known without importing it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from studio.agents.remote.endpoint import Endpoint
from studio.errors import AgentError, did_you_mean, install_advice
from studio.graph.agent import SCRIPTED

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model


@dataclass(frozen=True)
class Provider:
    kind: str  # the prefix that pydantic-ai knows it by
    id: str  # as the ledger and genai-prices know it
    key_variables: tuple[str, ...]
    address_variable: str
    local_address: str | None = None
    hosts: str | None = None  # a pattern for the hosts at which it speaks OpenAI's protocol
    options: tuple[tuple[str, str], ...] = ()  # arguments of pydantic-ai's provider, and their variables
    extra: str | None = None  # that installs its SDK
    signs_in: bool = False  # its SDK can find credentials other than a key
    shares_connections: bool = True  # its SDK takes an httpx2 client
    host_kind: str | None = None  # whose model class to prefer, since the address is that provider's

    def connect(self, to: Endpoint, client: AsyncClient) -> Model:
        from studio.agents.remote.sdks import connect

        try:
            return connect(
                self.kind, to, client if self.shares_connections else None, self.signs_in, self.host_kind
            )
        except ImportError as error:
            advice = install_advice(self.extra) if self.extra else str(error)
            raise AgentError(f'The provider "{self.kind}" needs an extra. {advice}') from None

    def serves(self, address: str) -> bool:
        try:
            parts = urlsplit(address.strip())
            names = (parts.hostname or "", f":{parts.port}")
        except ValueError:
            return False
        return self.hosts is not None and any(re.fullmatch(self.hosts, name) for name in names)


def _usual(kind: str, *key_variables: str) -> Provider:
    stem = kind.upper().replace("-", "_")
    return Provider(kind, kind, key_variables or (f"{stem}_API_KEY",), f"{stem}_BASE_URL")


def _at(hosts: str, kind: str, *key_variables: str) -> Provider:
    return replace(_usual(kind, *key_variables), hosts=hosts)


def _apart(provider: Provider) -> Provider:
    """One whose SDK is an extra, and makes its own connections."""
    return replace(provider, extra=provider.kind, shares_connections=False)


_AWS_OPTIONS = (
    ("region_name", "AWS_DEFAULT_REGION"),
    ("region_name", "AWS_REGION"),
    ("profile_name", "AWS_PROFILE"),
    ("aws_access_key_id", "AWS_ACCESS_KEY_ID"),
    ("aws_secret_access_key", "AWS_SECRET_ACCESS_KEY"),
    ("aws_session_token", "AWS_SESSION_TOKEN"),
)
_OPENAI = _usual("openai")
_GOOGLE = replace(
    _at(r"generativelanguage\.googleapis\.com", "google", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
    address_variable="GOOGLE_GEMINI_BASE_URL",
    extra="gemini",
)
_AZURE = replace(
    _at(r".+\.(openai|cognitiveservices|(services|models)\.ai)\.azure\.(com|us|cn)", "azure"),
    key_variables=("AZURE_OPENAI_API_KEY",),
    address_variable="AZURE_OPENAI_ENDPOINT",
    options=(("api_version", "OPENAI_API_VERSION"),),
)
_BEDROCK = replace(
    _usual("bedrock", "AWS_BEARER_TOKEN_BEDROCK"), id="aws", options=_AWS_OPTIONS, signs_in=True
)

_DIRECT = (
    _OPENAI,
    replace(_OPENAI, kind="openai-responses"),
    replace(_OPENAI, kind="openai-chat"),
    _at(r"api\.anthropic\.com", "anthropic"),
    _GOOGLE,
    replace(_at(r"ollama\.com|:11434", "ollama"), local_address="http://localhost:11434"),
    _at(r"(.+\.)?openrouter\.ai", "openrouter"),
    _at(r"dashscope(-\w+)?\.aliyuncs\.com", "alibaba", "ALIBABA_API_KEY", "DASHSCOPE_API_KEY"),
    _AZURE,
    replace(_AZURE, kind="azure-responses"),
    _apart(_BEDROCK),
    replace(_BEDROCK, kind="bedrock-mantle", address_variable="BEDROCK_MANTLE_BASE_URL", extra="bedrock"),
    _at(r"api\.cerebras\.ai", "cerebras"),
    replace(_apart(_usual("claude-agent")), id="anthropic", signs_in=True),
    replace(
        _at(r"api\.cloudflare\.com", "cloudflare", "CLOUDFLARE_API_TOKEN"),
        options=(("account_id", "CLOUDFLARE_ACCOUNT_ID"),),
    ),
    replace(_apart(_at(r"api\.cohere\.(ai|com)", "cohere", "CO_API_KEY")), address_variable="CO_BASE_URL"),
    _at(r"api\.inference\.crusoecloud\.com", "crusoe"),
    _at(r"api\.deepseek\.com", "deepseek"),
    _at(r"api\.fireworks\.ai", "fireworks"),
    _at(
        r"api\.githubcopilot\.com",
        "github-copilot",
        *("GITHUB_COPILOT_API_KEY", "GITHUB_COPILOT_API_TOKEN", "COPILOT_GITHUB_TOKEN"),
    ),
    replace(
        _usual("google-cloud", "GOOGLE_API_KEY"),
        id="google",
        options=(("project", "GOOGLE_CLOUD_PROJECT"), ("location", "GOOGLE_CLOUD_LOCATION")),
        extra="gemini",
        signs_in=True,
    ),
    replace(_GOOGLE, kind="google-interactions"),
    _apart(_at(r"api\.groq\.com", "groq")),
    replace(
        _at(r".+\.inference\.heroku\.com", "heroku", "HEROKU_INFERENCE_KEY"),
        address_variable="HEROKU_INFERENCE_URL",
    ),
    _apart(_at(r"router\.huggingface\.co", "huggingface", "HF_TOKEN")),
    replace(_usual("litellm"), local_address="http://localhost:4000"),
    _at(r"api\.meta\.ai", "meta"),
    replace(_at(r"(api|codestral)\.mistral\.ai", "mistral"), extra="mistral"),
    _at(r"api\.moonshot\.(ai|cn)", "moonshotai"),
    _at(r"api\.(studio|tokenfactory)\.nebius\.(com|ai)", "nebius"),
    replace(_usual("openai-codex"), signs_in=True, shares_connections=False),
    _at(r"(eu\.)?api\.otari\.ai", "otari"),
    _at(r".+\.ai\.cloud\.ovh\.net", "ovhcloud"),
    _at(r"api\.sambanova\.ai", "sambanova"),
    replace(
        _at(r".+\.snowflakecomputing\.com", "snowflake", "SNOWFLAKE_TOKEN"),
        options=(("account", "SNOWFLAKE_ACCOUNT"),),
    ),
    _at(r"api\.stav\.ai", "stav"),
    _at(r"api\.together\.(xyz|ai)", "together"),
    _at(r"ai-gateway\.vercel\.sh", "vercel", "VERCEL_AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN"),
    replace(_usual("vllm"), local_address="http://localhost:8000"),
    replace(_apart(_at(r"api\.x\.ai", "xai")), id="x-ai"),
    _at(r"api\.z\.ai", "zai"),
)
_BY_KIND = {provider.kind: provider for provider in _DIRECT}


def _gateway(route: str, upstream: Provider) -> Provider:
    return Provider(
        f"gateway/{route}",
        upstream.id,
        ("PYDANTIC_AI_GATEWAY_API_KEY", "PAIG_API_KEY"),
        "PYDANTIC_AI_GATEWAY_BASE_URL",
        extra=upstream.extra,
        # For the others, the key is added by a hook on the client, which a shared one would not run.
        shares_connections=upstream.id in ("openai", "anthropic", "doubleword"),
    )


_ROUTES = {
    **{kind: _BY_KIND[kind] for kind in ("openai", "anthropic", "google", "groq", "bedrock")},
    **dict.fromkeys(("openai-chat", "openai-responses", "chat", "responses"), _OPENAI),
    "google-cloud": _GOOGLE,
    "converse": _BY_KIND["bedrock"],
    "doubleword": _usual("doubleword"),
}

COMPATIBLE = "openai-compatible"


def _compatible(prefix: str, local_address: str | None = None) -> Provider:
    """A server that speaks Chat Completions. It has variables of its own, so it never gets OpenAI's key."""
    return replace(_usual(prefix), kind="openai-chat", local_address=local_address)


PROVIDERS: Mapping[str, Provider] = {
    **_BY_KIND,
    "lmstudio": _compatible("lmstudio", "http://localhost:1234/v1"),
    "llamacpp": _compatible("llamacpp", "http://localhost:8080/v1"),
    COMPATIBLE: _compatible(COMPATIBLE),
    "gemini": _GOOGLE,
    **{f"gateway/{route}": _gateway(route, upstream) for route, upstream in _ROUTES.items()},
}

_NO_CHAT = "deepgram elevenlabs fishaudio sentence-transformers system-one typesafe voyageai"
_REFUSED = {
    **dict.fromkeys(_NO_CHAT.split(), "has no models that write text"),
    **{
        f"{kind}-decisions": f'has no models that write text. Use "{kind}:NAME"'
        for kind in ("openai", "openrouter", "google", "cloudflare")
    },
    "github": "was closed by GitHub",
    "openai-chatgpt": 'needs an app with its own sign-in. For a ChatGPT plan, use "openai-codex:NAME"',
    "gateway": 'needs a route, as in "gateway/openai:NAME"',
}

# These have another protocol of their own, so an address that is written for OpenAI's keeps to OpenAI's.
_OTHER_PROTOCOL = ("anthropic", "google", "cohere", "huggingface", "xai", "meta")


def provider_named(prefix: str) -> Provider | None:
    if prefix in PROVIDERS:
        return PROVIDERS[prefix]
    return _usual(prefix) if prefix not in _REFUSED and prefix in _installed() else None


@cache
def _installed() -> frozenset[str]:
    """pydantic-ai has a module for each provider, so a later version's are found without an import."""
    spec = find_spec("pydantic_ai")
    folders = (spec and spec.submodule_search_locations) or ()
    modules = (module for folder in folders for module in Path(folder, "providers").glob("[a-z]*.py"))
    return frozenset(module.stem.replace("_", "-") for module in modules)


def at_address(named: Provider, address: str | None) -> Provider:
    """The provider that `openai:NAME` really asks, if the address is a known one's."""
    if address is None or named.id not in ("openai", COMPATIBLE) or named.kind not in _BY_KIND:
        return named
    host = next((provider for provider in _DIRECT if provider.serves(address)), None)
    if host is None:
        return named
    if named.kind == "openai-responses":
        host_kind = "azure-responses" if host is _AZURE else None
    else:
        host_kind = None if host.kind in _OTHER_PROTOCOL else host.kind
    return replace(
        named,
        id=host.id,
        key_variables=(*host.key_variables, *named.key_variables),
        options=host.options,
        host_kind=host_kind,
    )


def model_fault(model: str) -> str | None:
    """What is wrong with an agent's `model`, if anything. It imports no SDK."""
    prefix, _, name = model.partition(":")
    if model == SCRIPTED:
        return None
    if not name.strip():
        return f'The model "{model}" must be PROVIDER:NAME, like "openai:gpt-5.4", or "scripted".'
    if prefix in _REFUSED:
        return f'The provider "{prefix}" {_REFUSED[prefix]}.'
    if provider_named(prefix) is None:
        return (
            f'"{prefix}" is not a provider.{did_you_mean(prefix, PROVIDERS)} There are openai, anthropic, '
            "gemini, ollama, openrouter and the others of pydantic-ai; for any compatible server, "
            f'use "{COMPATIBLE}:NAME" with `base_url`.'
        )
    return None
