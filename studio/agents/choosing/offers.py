"""The providers that the editor offers to connect, and what it must ask for each."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec

from studio.agents.remote.providers import COMPATIBLE, PROVIDERS, Provider, provider_named
from studio.errors import InputError, install_advice


@dataclass(frozen=True)
class Offer:
    prefix: str
    title: str
    is_server: bool = False  # the user's own, which can be asked for its models
    names: str = ""  # a pattern for those of the price list's names that this API takes
    sdk: str | None = None  # the module that its extra installs

    @property
    def provider(self) -> Provider:
        if (found := provider_named(self.prefix)) is None:
            raise InputError(f'"{self.prefix}" is not a provider.')
        return found

    @property
    def needs_address(self) -> bool:
        return self.prefix in (COMPATIBLE, "azure", "azure-responses")

    def lack(self) -> str | None:
        """What must be installed before its models can be asked."""
        try:
            if self.sdk is None or find_spec(self.sdk):
                return None
        except ModuleNotFoundError:
            pass
        return f"{self.title} needs an extra. {install_advice(self.provider.extra or self.prefix)}"


_OFFERS = (
    Offer("openai", "OpenAI", names=r"gpt-(?!oss|3)|o\d"),
    Offer("anthropic", "Anthropic", names=r"claude-[a-z]+-\d"),
    Offer("gemini", "Google Gemini", names=r"gemini-[2-9]", sdk="google.genai"),
    Offer("openrouter", "OpenRouter", names=r".+/"),
    Offer("azure", "Azure OpenAI", names=r"gpt-(?!3)|o\d"),
    Offer("cerebras", "Cerebras"),
    Offer("deepseek", "DeepSeek"),
    Offer("groq", "Groq", sdk="groq"),
    Offer("mistral", "Mistral", names=r"[^:]+$", sdk="mistralai"),
    Offer("moonshotai", "Moonshot AI"),
    Offer("together", "Together AI"),
    Offer("xai", "xAI", sdk="xai_sdk"),
    Offer("zai", "Z.AI"),
    Offer("ollama", "Ollama", is_server=True),
    Offer("lmstudio", "LM Studio", is_server=True),
    Offer("llamacpp", "llama.cpp", is_server=True),
    Offer("vllm", "vLLM", is_server=True),
    Offer(COMPATIBLE, "Another OpenAI-compatible server", is_server=True),
)
OFFERS = {offer.prefix: offer for offer in _OFFERS}


def offer_for(model: object) -> Offer | None:
    """The offer for an agent's model. A provider that is not on offer is called by its prefix."""
    prefix = model.partition(":")[0] if isinstance(model, str) else ""
    if prefix in OFFERS:
        return OFFERS[prefix]
    if (provider := provider_named(prefix)) is None:
        return None
    alias = next((offer for offer in _OFFERS if PROVIDERS[offer.prefix] is provider), None)
    return alias or Offer(prefix, prefix, is_server=provider.local_address is not None)
