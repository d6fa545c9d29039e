"""Trying an agent's model, address and key with one tiny request. It runs none of the user's code."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from pathlib import Path

from studio.agents.exchange import Request
from studio.agents.failures import ModelError
from studio.agents.models import model_of
from studio.errors import StudioError
from studio.graph.agent import SCRIPTED, Agent

SECONDS = 60
MAX_TOKENS = 64


@dataclass(frozen=True)
class Probe:
    ok: bool
    message: str


async def probe(agent: Agent, folder: Path) -> Probe:
    """Send the agent one tiny request. It belongs to no thread, so it is in no ledger."""
    if callable(agent.model):
        return Probe(True, "This model is a Python function. There is no provider to try.")
    # A thinking budget would not fit under the token limit.
    settings = {name: value for name, value in agent.settings.items() if "thinking" not in name}
    try:
        model = model_of(
            "", agent.model_copy(update={"settings": settings | {"max_tokens": MAX_TOKENS}}), folder
        )
        if agent.model == SCRIPTED:
            return Probe(True, "This is a scripted stand-in. There is no provider to try.")
        await model.prepare()
        async with model.place(), asyncio.timeout(SECONDS):
            await model.ask(Request([{"role": "user", "content": "Say OK."}]), lambda text: None)
    except TimeoutError:
        return Probe(False, f"There was no reply within {SECONDS} seconds.")
    except StudioError as error:
        # A model that reasons first may use up the few tokens allowed, but it did answer.
        if not (isinstance(error, ModelError) and error.outcome == "cut_off"):
            return Probe(False, str(error))
    return Probe(True, f"{agent.model} answered.")
