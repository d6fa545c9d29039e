"""How a reply ended. One that was cut short is never taken for a short answer."""

from __future__ import annotations

import re

from pydantic_ai.messages import ModelResponse

from studio.agents.exchange import Response
from studio.agents.failures import ModelError
from studio.agents.remote.diagnosis import dropped, quoted
from studio.agents.remote.endpoint import Endpoint

# Servers make up reasons of their own, so they are told by their words. The first match counts.
_BY_WORDS = {
    "too_long": "context",
    "cut_off": "length max limit truncated",
    "filtered": "filter filtered safety sensitive refusal blocked guardrail moderation recitation",
    "failed": "malformed unexpected invalid missing many other unknown unspecified repetition pause",
    "dropped": "error failed abort aborted insufficient overloaded timeout cancelled canceled interrupted",
    "ok": "stop stopped eos eot eog end done complete completed finished normal success tool function",
}
_BY_STANDARD_REASON = {"length": "cut_off", "content_filter": "filtered", "error": "failed"}


def check_ending(reply: ModelResponse, response: Response, endpoint: Endpoint) -> None:
    details = reply.provider_details or {}
    reason = str(details.get("finish_reason") or "")
    outcome = _outcome(reply.finish_reason, reason)
    if not (reply.finish_reason or reason) or (outcome == "ok" and reply.state != "complete"):
        raise ModelError(dropped(endpoint.place), "dropped")
    match outcome:
        case "ok":
            return
        case "cut_off":
            message = "The reply was cut off at the token limit. Raise `max_tokens` in the agent's settings."
        case "too_long":
            message = f'The reply was cut off, since it filled the context window of "{endpoint.model}".'
        case "filtered":
            message = (
                f"The reply was withheld by the content filter of {endpoint.place}, or the model declined."
            )
            said = [details.get(key) for key in ("refusal_category", "refusal", "block_reason_message")]
            if why := ": ".join(map(str, filter(None, said))) or details.get("block_reason") or reason:
                message += f" ({quoted(why)})"
        case "dropped":
            message = (
                f"The service at {endpoint.place} broke off the reply ({quoted(reason)}). "
                "A `retry` on the node may help."
            )
        case _:
            why = quoted(reason) or "no reason was given"
            message = f'The model "{endpoint.model}" gave up on its reply ({why}).'
    raise ModelError(message, outcome, usage=response.usage)


def _outcome(standard: str | None, reason: str) -> str:
    """A gateway may call an ending `stop` though the provider's own `reason` says otherwise."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", reason).lower()))
    named = next((outcome for outcome, signs in _BY_WORDS.items() if words & set(signs.split())), None)
    if known := _BY_STANDARD_REASON.get(standard or ""):
        is_closer = (known, named) in (("cut_off", "too_long"), ("failed", "dropped"))
        return named if named and is_closer else known
    return named or ("ok" if standard else "failed")
