"""A trigger: what starts a graph besides a person. It is a schedule or a webhook."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from studio.graph.fields import Name, Role, Settings

# What the expressions of each kind of trigger can read.
VARIABLES = {"schedule": ("time",), "webhook": ("body", "headers", "query", "time")}

_VARIABLE_NAME = re.compile(r"(?!whsec_)[A-Za-z_][A-Za-z0-9_]*")

# As `Expression`, but never a Python function, since the server works it out.
_Value = str | bool | int | float | list[Any] | dict[str, Any] | None


class Trigger(Settings):
    """Starts a thread on a schedule (`cron`), or when a request arrives (`webhook`)."""

    cron: str | None = None
    """Minute, hour, day of the month, month and day of the week, as in `0 2 * * *`. Seconds may go first."""
    timezone: str | None = None
    """The schedule's time zone, such as Europe/Paris. UTC by default."""
    webhook: Name | None = None
    """The NAME in `POST /hooks/NAME`."""
    secret_env: str | None = None
    """The environment variable that holds the secret by which a sender proves itself."""
    key: Annotated[str | None, Role.EXPRESSION] = None
    """What tells one event from another, such as `body.id`. Each key starts one thread."""
    input: Annotated[dict[Name, _Value], Role.ASSIGNMENTS] = Field(default_factory=dict)
    """An expression for each channel, over `time`, and for a webhook `body`, `headers` and `query`."""
    enabled: bool = True
    """Only a trigger that is enabled fires."""

    @property
    def kind(self) -> Literal["schedule", "webhook"]:
        """One that is half written counts as what its other settings suggest."""
        is_webhook = self.cron is None and (self.webhook, self.secret_env, self.key) != (None, None, None)
        return "webhook" if is_webhook else "schedule"

    @property
    def secret_variable(self) -> str | None:
        """`secret_env`, unless it looks like the secret itself, which no message may quote."""
        return self.secret_env if _VARIABLE_NAME.fullmatch(self.secret_env or "") else None

    def takes(self, webhook: str) -> bool:
        return self.enabled and self.webhook == webhook
