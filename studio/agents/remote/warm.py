"""Paying ahead of time for what makes a process's first model call slow."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

from studio.agents.loading import load
from studio.agents.remote.providers import provider_named
from studio.graph.model import Graph


def providers_of(graph: Graph) -> set[str]:
    """The providers that the graph's own agents name, or fall back on. Each subgraph has its own."""
    models = [agent.model for agent in graph.agents.values()]
    fallbacks = (each for agent in graph.agents.values() for each in agent.fallback)
    models += [each if isinstance(each, str) else each.model for each in fallbacks]
    return set(
        filter(provider_named, (model.partition(":")[0] for model in models if isinstance(model, str)))
    )


def warm_up(providers: Iterable[str]) -> None:
    """Load each provider's SDK. It blocks, needs no key, sends nothing, and is free the second time.

    Unknown names, and providers whose extra is not installed, are ignored.
    """
    for name in providers:
        if provider_named(name):
            with suppress(Exception):  # such as a bad SSL_CERT_FILE, which the first call will report
                load(load_sdk, name)
                load(import_module, "jsonschema")  # for structured replies


def load_sdk(provider: str) -> None:
    from studio.agents.remote.rehearsal import rehearse

    rehearse(provider)
