"""Trying an agent's model, address and key with one tiny request. It runs none of the user's code."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from studio.agents.exchange import Request
from studio.agents.failures import TIMED_OUT, ModelError
from studio.agents.model_calls import charge_of
from studio.agents.remote.model import RemoteModel
from studio.engine.node_api import Charge
from studio.errors import StudioError
from studio.graph.agent import SCRIPTED, Agent

SECONDS = 60
MAX_TOKENS = 64


@dataclass(frozen=True)
class Probe:
    ok: bool
    message: str
    charge: Charge | None = None  # if a request went out


async def probe(agent: Agent, folder: Path, name: str = "", given: Mapping[str, str] | None = None) -> Probe:
    """Send the agent `name` one tiny request. `given` holds a key that is not saved yet."""
    if callable(agent.model):
        return Probe(True, "This model is a Python function. There is no provider to try.")
    if agent.model == SCRIPTED:
        return Probe(True, "This is a scripted stand-in. There is no provider to try.")
    # A thinking budget would not fit under the token limit.
    settings = {key: value for key, value in agent.settings.items() if "thinking" not in key}
    brief = agent.model_copy(update={"settings": settings | {"max_tokens": MAX_TOKENS}})
    answered = f"{agent.model} answered."
    try:
        model = RemoteModel(brief, folder, given)
        await model.prepare()
        async with model.place(), asyncio.timeout(SECONDS):
            response = await model.ask(Request([{"role": "user", "content": "Say OK."}]), lambda text: None)
    except TimeoutError:
        charge = charge_of(name, model, None, TIMED_OUT)
        return Probe(False, f"There was no reply within {SECONDS} seconds.", charge)
    except ModelError as error:
        charge = charge_of(name, model, error.usage, error.outcome, error.refused)
        # A model that reasons first may use up the few tokens allowed, but it did answer.
        return (
            Probe(True, answered, charge) if error.outcome == "cut_off" else Probe(False, str(error), charge)
        )
    except StudioError as error:
        return Probe(False, str(error))
    return Probe(True, answered, charge_of(name, model, response.usage, "ok"))
