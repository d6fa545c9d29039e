"""One recorded model call: the budget before it, and a row in the ledger for every request that it makes."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count

from studio.agents.exchange import NATIVE, Message, Model, Request, Response, Usage
from studio.agents.failures import RATE_LIMITED, ModelError
from studio.engine.node_api import Charge, NodeAttempt, RecordedCall
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.secrets import RedactedStream, redact_json

RATE_LIMIT_WAITS = 4
LONGEST_WAIT = 120  # seconds


@dataclass(frozen=True)
class ModelCall:
    agent: str
    models: Sequence[Model]
    attempt: NodeAttempt

    @property
    def model(self) -> Model:
        return self.models[0]

    async def reply(self, recorded: RecordedCall, request: Request) -> Message:
        """The model's message, from the record if it is there."""
        if recorded.done:
            return {"role": "assistant", **recorded.result}
        await self.model.prepare()
        if self.attempt.budgeted and self.model.cost(Usage(1, 1)) is None:
            raise AgentError(
                f'The model "{self.model.name}" has no known price, so the budget cannot be kept. '
                "Give the agent a `price: {input, output}`, in USD for a million tokens."
            )
        waits = count()
        while True:
            try:
                async with self.model.place():
                    self.attempt.check_budget()  # after the wait, during which others have spent
                    return {"role": "assistant", **await self._request(recorded, request)}
            except ModelError as error:
                await self._wait_out(error, next(waits))

    async def _request(self, recorded: RecordedCall, request: Request) -> Json:
        tokens = RedactedStream(self._token)
        with self.model.turn(self.attempt) as turn:
            try:
                response = await self.model.ask(replace(request, turn=turn), tokens.write)
            except ModelError as error:
                await self.attempt.acharge(self._charge(error.usage, error.outcome, error.refused))
                raise
            except AgentError:
                raise
            except (Exception, asyncio.CancelledError) as error:
                outcome = "failed" if isinstance(error, Exception) else "abandoned"
                await self.attempt.acharge(self._charge(None, outcome))
                raise
            tokens.finish()
            charge = self._charge(response.usage, "ok")
            result = await recorded.afinish(_stored(response), request=_new_input(request), charge=charge)
        if charge.cost is None and self.attempt.budgeted:
            message = f'The model "{self.model.name}" reported no usage, so the budget misses this call.'
            self.attempt.emit("warning", {"message": message})
        return result

    async def _wait_out(self, error: ModelError, waited: int) -> None:
        if error.outcome != RATE_LIMITED or not error.refused:
            raise error
        wait = 2.0**waited if error.retry_after is None else error.retry_after
        if wait > LONGEST_WAIT:
            raise ModelError(
                f"{error} It asks for a wait of {wait:.0f} seconds: resume later.", error.outcome
            ) from None
        if waited == RATE_LIMIT_WAITS:
            raise ModelError(
                f"{error} It still held after {waited} waits: resume later.", error.outcome
            ) from None
        cause = {"node": self.attempt.node, "type": "RateLimit", "message": str(error)}
        progress = {"attempt": waited + 1, "attempts": RATE_LIMIT_WAITS + 1, "wait": wait}
        self.attempt.emit("node_retry", cause | progress)
        await asyncio.sleep(wait)

    def _token(self, text: str) -> None:
        self.attempt.emit("token", {"text": text, "agent": self.agent})

    def _charge(self, usage: Usage | None, outcome: str, refused: bool = False) -> Charge:
        if usage is not None:
            cost = self.model.cost(usage)
        else:
            cost = Decimal(0) if refused or self.model.cost(Usage(1, 1)) == 0 else None
            usage = Usage()
        return Charge(
            agent=self.agent,
            provider=self.model.provider,
            model=self.model.name,
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cache_read_tokens,
            output_tokens=usage.output_tokens,
            cost=cost,
            outcome=outcome,
        )


def _stored(response: Response) -> Json:
    extras = {"tool_calls": response.tool_calls, NATIVE: response.native}
    return redact_json({"content": response.text} | {key: value for key, value in extras.items() if value})


def _new_input(request: Request) -> Json:
    """The part of a request that is new. Storing the whole history with every call would be quadratic."""
    messages = request.messages
    start = len(messages)
    while start and messages[start - 1]["role"] != "assistant":
        start -= 1
    shown: dict[str, Json] = {"prompt": "\n\n".join(message["content"] for message in messages[start:])}
    if start:
        shown["earlier_messages"] = start
    elif request.instructions:
        shown["instructions"] = request.instructions
    return redact_json(shown)
