"""What the page says of a turn that has no reply yet, and of a message that was not taken."""

from __future__ import annotations

from typing import NamedTuple

from studio.errors import Conflict, Forbidden, InputError, NotFound, OverLimit, StudioError
from studio.runtime.inputs import BadValue
from studio.service.replies.turn import status_of
from studio.store.listing import Summary
from studio.web.kit.parts import Tone

_LEAVE = "You can leave this page: the reply will be here when you come back."
FILES_ONLY = (
    "This chat reads only files, so your text would be lost. Attach a file, and send it without text."
)


class Standing(NamedTuple):
    text: str
    icon: str = ""
    tone: Tone = "plain"
    can_retry: bool = False


WORKING = Standing("Working on a reply…")
NOT_WORKING = Standing("This chat is not working just now. Try again later.", "error_outline", "danger")
GONE = Standing("This conversation is no longer available. You can start a new one.", "info")
_FAILED = Standing(
    "Something went wrong, and your message was not answered.", "error_outline", "danger", True
)
_STOPPED = Standing("The reply was stopped.", "stop_circle", can_retry=True)
_CUT_OFF = Standing("The reply was interrupted.", "info", can_retry=True)
_WAITS = {
    "person": Standing(f"A person needs to look at this first. {_LEAVE}", "how_to_reg", "accent"),
    "timer": Standing(f"This goes on by itself at a later time. {_LEAVE}", "schedule", "accent"),
    "signal": Standing(f"This is waiting for news from elsewhere. {_LEAVE}", "hourglass_empty", "accent"),
}
# None of these can be tried again: that would put a question anew, or go past a limit.
_STOPS = {
    "rejected": Standing("A person looked at this, and did not approve it.", "block"),
    "expired": Standing("Nobody could look at this in time. You can write again.", "schedule"),
    "budget": Standing("This conversation has reached its limit. You can start a new one.", "info"),
    "max_iterations": Standing("No reply could be found for this. Try putting it another way.", "info"),
}


def standing_of(thread: Summary, waits_for: str | None = None) -> Standing | None:
    if thread.status == "completed":
        return None
    match status_of(thread):
        case "running":
            return WORKING
        case "paused":
            return _WAITS[waits_for or "person"]
        case "stopped":
            return _STOPS.get((thread.reason or "").partition(":")[0], _STOPPED)
        case "crashed":
            return _CUT_OFF
    return _FAILED


def refusal_of(error: StudioError) -> str | None:
    """Why nothing was done, or `None` if the reason is only for whoever looks after the graph."""
    match error:
        case OverLimit():
            return "There is too much going on just now. Try again in a moment."
        case Forbidden():
            return "Your link does not allow that."
        case Conflict():
            return "Your last message is still to be answered. You can send this one after that."
        case BadValue():
            return "This message cannot be taken as it is. Try a shorter one, or put it another way."
        case InputError() if not isinstance(error, NotFound):
            return str(error).replace("This graph", "This chat")
    return None
