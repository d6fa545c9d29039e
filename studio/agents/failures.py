"""The ways in which asking an agent goes wrong."""

from __future__ import annotations

from studio.agents.exchange import Usage
from studio.errors import StudioError

RATE_LIMITED = "rate_limited"


class InvalidReply(StudioError):
    """A structured reply does not fit its schema."""


class ModelError(StudioError):
    """A request went out and gave no usable reply.

    `outcome` names the cause in the ledger. A `refused` request costs nothing; any other costs its
    `usage`, or an unknown amount when the provider reported none.
    """

    def __init__(
        self,
        message: str,
        outcome: str = "failed",
        *,
        refused: bool = False,
        usage: Usage | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.refused = refused
        self.usage = usage
        self.retry_after = retry_after
