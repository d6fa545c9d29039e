"""The ways in which asking an agent goes wrong."""

from __future__ import annotations

import errno
import os
import socket
from collections.abc import Iterator, Sequence

from studio.agents.exchange import Attachment, Usage
from studio.errors import AgentError, StudioError

RATE_LIMITED = "rate_limited"
FILE_REFUSED = "file_refused"
TIMED_OUT = "timed_out"
UNFINISHED = ("cut_off", "too_long", "filtered")  # the model has replied, but not in full
# The outcomes that no mistake in the agent or the request explains.
OUTAGES = ("unreachable", "unavailable", TIMED_OUT, "dropped", RATE_LIMITED, "no_credit")


class InvalidReply(StudioError):
    """A structured reply does not fit its schema."""


class FileRefused(AgentError):
    """A file cannot be sent to the model, so no request was made."""

    _is_final = True  # another attempt would end the same way

    def __init__(self, message: str, files: Sequence[Attachment] = ()) -> None:
        super().__init__(message)
        self.files = files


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
        status: int | None = None,
        reported: str = "",
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.refused = refused
        self.usage = usage
        self.retry_after = retry_after
        self.status, self.reported = status, reported  # the provider's own words
        self._is_final = outcome == FILE_REFUSED


def lack_of_files(error: BaseException) -> str | None:
    """What to tell the user, if the error arose because no further file could be opened."""
    for cause in causes(error):
        # A look-up that cannot open its files says only that the name is unknown.
        code = _trouble_opening() if isinstance(cause, socket.gaierror) else getattr(cause, "errno", None)
        if code in (errno.EMFILE, errno.ENFILE):
            return (
                f"This {'process' if code == errno.EMFILE else 'machine'} has too many open files. "
                "Close the files that nodes leave open, or raise the limit with `ulimit -n`."
            )
    return None


def causes(error: BaseException) -> Iterator[BaseException]:
    found = [error]
    for each in found:
        yield each
        parts = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [part for part in (*parts, each.__cause__ or each.__context__) if part and part not in found]


def _trouble_opening() -> int | None:
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        return error.errno
    return None
