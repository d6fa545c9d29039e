"""What else must change when an agent gets another model, so that nothing of the old one lingers unseen."""

from __future__ import annotations

from dataclasses import dataclass

from studio.agents.offline import STAND_IN_SETTINGS
from studio.agents.remote.providers import PROVIDERS, Provider, model_fault, provider_named
from studio.graph.agent import SCRIPTED, Agent, Price
from studio.graph.fields import Json

FIRST_REPLIES = ("This is a scripted reply.",)
FREE = Price(input=0, output=0)


@dataclass(frozen=True)
class Switch:
    fields: dict[str, Json]  # for `SetAgent`
    dropped: tuple[str, ...] = ()  # in words


def switch(agent: Agent, model: str | None) -> Switch:
    """A name that is no model's changes nothing else, since it is likely to be corrected."""
    fields: dict[str, Json] = {"model": model}
    if model is None or model == agent.model or model_fault(model):
        return Switch(fields)
    is_scripted = bool(agent.replies or agent.replies_to)
    if model == SCRIPTED:
        return Switch(fields if is_scripted else fields | {"replies": list(FIRST_REPLIES)})
    old, new = _provider_of(agent.model), _provider_of(model)
    moves = old is not None and new is not None and old.key_variables != new.key_variables
    was_stand_in = agent.model == SCRIPTED or (old is None and is_scripted)
    stale = {
        "replies": ("the scripted replies", True),
        "replies_to": ("the scripted replies", True),
        "price": (
            "the example price" if was_stand_in else "the old model's price",
            was_stand_in or moves or (old is not None and agent.price != FREE),
        ),
        "base_url": ("the old provider's address", moves),
        "api_key_env": ("the old provider's key variable", moves),
    }
    dropped = {key: words for key, (words, is_stale) in stale.items() if is_stale and getattr(agent, key)}
    fields |= dict.fromkeys(dropped)
    theirs = _own_settings(old) if old and moves else ()
    gone = [name for name in agent.settings if name in STAND_IN_SETTINGS or name.startswith(theirs)]
    if gone:
        fields["settings"] = {
            name: value for name, value in agent.settings.items() if name not in gone
        } or None
    return Switch(fields, (*dict.fromkeys(dropped.values()), *(f'the setting "{name}"' for name in gone)))


def _provider_of(model: object) -> Provider | None:
    return provider_named(model.partition(":")[0]) if isinstance(model, str) and ":" in model else None


def _own_settings(provider: Provider) -> tuple[str, ...]:
    """The beginnings of the settings that only this provider understands. Its headers may hold a secret."""
    prefixes = [prefix for prefix, other in PROVIDERS.items() if other.id == provider.id]
    return (*(f"{prefix.replace('-', '_')}_" for prefix in prefixes), "extra_body", "extra_headers")
