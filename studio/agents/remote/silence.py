"""Telling of a provider that says nothing, and of the limit that will end the wait."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from time import monotonic
from typing import Any

from studio.agents.exchange import OnWait
from studio.agents.remote.tap import Tap
from studio.engine.countdown import current_countdowns
from studio.errors import AgentError
from studio.graph.fields import Json

DEFAULT_TIMEOUT = 600
FIRST_NOTICE = 5  # seconds. It doubles with each notice, so that a slow stream does not fill the journal.
LATEST_NOTICE = 60
_GRACE = 1  # for a limit to take effect


def timeout_of(settings: Mapping[str, Any]) -> float | None:
    """The seconds for which the connection may be silent."""
    timeout = settings.get("timeout", DEFAULT_TIMEOUT)
    return _seconds("timeout", getattr(timeout, "read", timeout))


def _seconds(name: str, value: object) -> float | None:
    if value is None or isinstance(value, int | float):
        return value
    raise AgentError(f"The setting `{name}` is a number of seconds.")


class Silence:
    """Watches one request, from now until `end`. A request that is answered soon costs it one timer."""

    def __init__(self, settings: Mapping[str, Any], tap: Tap, on_wait: OnWait | None) -> None:
        self.was_broken = False
        self._tap, self._on_wait = tap, on_wait or (lambda _: None)
        self._since = monotonic()
        self._timeout = timeout_of(settings)
        self._timeout_setting = "timeout" if "timeout" in settings else "default"
        self._deadlines = {
            name: self._since + seconds
            for name in ("request_timeout", "first_event_timeout")
            if (seconds := _seconds(name, settings.get(name))) is not None
        }
        self._countdowns = current_countdowns.get()
        self._told: dict[str, Json] | None = None
        self._patience: float = min([FIRST_NOTICE, *(limit / 3 for limit in self._limits(0).values())])
        self._look_in(self._patience)

    def hear(self) -> None:
        """Note a piece of the reply, its reasoning or a tool call."""
        if self._told is not None:
            self.end()
            self._patience = min(2 * self._patience, LATEST_NOTICE)
            self._look_in(self._patience)
        self.was_broken, self._since = True, monotonic()

    def end(self) -> None:
        self._timer.cancel()
        if self._told is not None:
            self._on_wait(self._told | {"seconds": round(monotonic() - self._since, 1), "over": True})
            self._told = None

    def _look_in(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self._look)

    def _look(self) -> None:
        waited = monotonic() - self._since
        if waited < self._patience:
            self._look_in(self._patience - waited)
            return
        limits = self._limits(waited)
        setting = min(limits, key=limits.__getitem__, default=None)
        limit = None if setting is None else limits[setting]
        if limit is None or limit > waited:  # or else the request is about to fail
            self._told = {"seconds": round(waited, 1), "limit": limit and round(limit, 1), "setting": setting}
            self._on_wait(self._told | {"over": False})
        if limit is not None:
            self._look_in(max(limit - waited, 0) + _GRACE)

    def _limits(self, waited: float) -> dict[str, float]:
        """How long each setting lets this silence last."""
        limits = {name: deadline - self._since for name, deadline in self._deadlines.items()}
        if self._countdowns:
            limits["node"] = min(countdown.ends() for countdown in self._countdowns) - self._since
        if self.was_broken:
            limits.pop("first_event_timeout", None)
        if self._timeout is not None and waited < self._timeout:
            limits[self._timeout_setting] = self._timeout
        elif self._timeout is not None:  # a ping starts the timeout anew, though it says nothing
            limits["kept_alive"] = self._tap.last_bytes + self._timeout - self._since
        return limits
