"""One recorded model call: its models in order, the budget, and a row in the ledger for every request."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from itertools import count

from studio.agents import signed
from studio.agents.attachments import ConversationFiles
from studio.agents.exchange import NATIVE, Message, Model, Request, Response, Usage, key_of
from studio.agents.failures import FILE_REFUSED, OUTAGES, RATE_LIMITED, FileRefused, ModelError
from studio.agents.outages import note_down, note_up, outage_of
from studio.agents.recordings.lookup import Lookup, is_offline, looked_up
from studio.agents.recordings.model_requests import asked_of
from studio.agents.spans import ask_in_span
from studio.engine.node_api import Charge, NodeAttempt, RecordedCall
from studio.errors import AgentError
from studio.graph.fields import Json
from studio.graph.file_values import files_in
from studio.secrets import RedactedStream, redact_json

RATE_LIMIT_WAITS = 4
LONGEST_WAIT = 120  # seconds


@dataclass(frozen=True)
class ModelCall:
    agent: str
    models: Sequence[Model]
    attempt: NodeAttempt
    files: ConversationFiles

    async def reply(self, recorded: RecordedCall, request: Request) -> Message:
        """The model's message, from the record if it is there."""
        if recorded.done:
            return {"role": "assistant", **recorded.result}
        if is_offline(self.attempt):
            return {"role": "assistant", **await self._offline_reply(recorded, request)}
        left, failures = self._in_order(), list[str]()
        while True:
            model = left.pop(0)
            asking = _Asking(self.agent, model, self.models.index(model), self.attempt, is_last=not left)
            try:
                result = await self._reply_of(asking, recorded, request)
            except (ModelError, AgentError) as error:
                failures.append(f"{_label(model)}: {error}")
                if isinstance(error, ModelError) and error.outcome in OUTAGES and len(self.models) > 1:
                    note_down(model, error, self.attempt.thread_id)
                    if left:
                        self._tell_switch(failures[-1], left[0], len(failures))
                        continue
                if len(failures) > 1 or model is not self.models[0]:
                    error.args = ("\n".join(["No model gave a reply.", *self._skipped(left), *failures]),)
                raise
            note_up(model)
            return {"role": "assistant", **result}

    async def _offline_reply(self, recorded: RecordedCall, request: Request) -> Json:
        """The reply is recorded under the model that gave it, which may be a fallback."""
        misses = []
        for rank, model in enumerate(self.models):
            asking = _Asking(self.agent, model, rank, self.attempt, is_last=False)
            async with asking.looking_up(request) as (lookup, _):
                if lookup.found:
                    return await asking.reuse(lookup, recorded, request)
                misses.append(lookup)
        return await misses[0].refuse()

    async def _reply_of(self, asking: _Asking, recorded: RecordedCall, request: Request) -> Json:
        async with asking.looking_up(request) as (lookup, request):
            if lookup.found:
                return await asking.reuse(lookup, recorded, request)
            return await self._new_reply_of(asking, lookup, recorded, request)

    async def _new_reply_of(
        self, asking: _Asking, lookup: Lookup, recorded: RecordedCall, request: Request
    ) -> Json:
        """If the model refuses files that tools gave, it is asked without them."""
        request = replace(request, attachments=await self.files.of(request.messages))
        while True:
            try:
                return await asking.reply(lookup, recorded, request)
            except (FileRefused, ModelError) as error:
                if isinstance(error, ModelError) and error.outcome != FILE_REFUSED:
                    raise
                refused = error.files if isinstance(error, FileRefused) else request.media
                if not (spare := {key_of(each.file): each.file for each in refused if not each.is_given}):
                    raise
                notes = {key: self.files.left_out(file, str(error)) for key, file in spare.items()}
                request = replace(request, attachments={**request.attachments, **notes})

    def _in_order(self) -> list[Model]:
        """The models that were down a moment ago come last."""
        thread_id = self.attempt.thread_id
        down = {m: outage for m in self.models if (outage := outage_of(m)) and outage.spares(thread_id)}
        order = sorted(self.models, key=down.__contains__)
        for number, model in enumerate(self.models[: self.models.index(order[0])], 1):
            if thread_id not in down[model].threads:
                down[model].threads.add(thread_id)
                self._tell_switch(f"{_label(model)}, a moment ago: {down[model].message}", order[0], number)
        return order

    def _skipped(self, left: Sequence[Model]) -> list[str]:
        return [f"{_label(m)}, a moment ago: {outage.message}" for m in left if (outage := outage_of(m))]

    def _tell_switch(self, why: str, following: Model, failed: int) -> None:
        # As a retry, after which whoever shows tokens starts afresh.
        cause = {"node": self.attempt.node, "type": "Fallback", "message": why, "model": _label(following)}
        self.attempt.emit("node_retry", cause | {"attempt": failed, "attempts": len(self.models), "wait": 0})


@dataclass(frozen=True)
class _Asking:
    """The requests to one of the models."""

    agent: str
    model: Model
    rank: int  # 0 for the agent's own
    attempt: NodeAttempt
    is_last: bool

    @asynccontextmanager
    async def looking_up(self, request: Request) -> AsyncIterator[tuple[Lookup, Request]]:
        with self.model.turn(self.attempt) as turn:
            request = replace(request, turn=turn)
            describe = partial(asked_of, self.agent, self.model, request, self.attempt.path)
            async with looked_up(self.attempt, describe, required=False) as lookup:
                yield lookup, request

    async def reuse(self, lookup: Lookup, recorded: RecordedCall, request: Request) -> Json:
        if lookup.found and (text := lookup.found.reply["content"]):
            self._token(text)
        return await lookup.reuse(recorded, self._shown(request))

    def _shown(self, request: Request) -> Json:
        return _new_input(request) | ({"fallback": _label(self.model)} if self.rank else {})

    async def reply(self, lookup: Lookup, recorded: RecordedCall, request: Request) -> Json:
        await self.model.prepare()
        if self.attempt.budgeted and self.model.cost(Usage(1, 1)) is None:
            raise AgentError(
                f'The model "{self.model.name}" has no known price, so the budget cannot be kept. '
                f"{self._price_advice}"
            )
        request = replace(
            request,
            messages=signed.opened(request.messages, self._author, is_main=self.rank == 0),
            on_wait=lambda wait: self._tell_wait(recorded, wait),
        )
        waits = count()
        while True:
            try:
                async with self.model.place():
                    self.attempt.check_budget()  # after the wait, during which others have spent
                    return await self._request(lookup, recorded, request)
            except ModelError as error:
                await self._wait_out(error, next(waits))

    @property
    def _author(self) -> str:
        return f"{self.rank} {_label(self.model)}"  # one name may stand for models at two addresses

    @property
    def _price_advice(self) -> str:
        whom = "the fallback" if self.rank else "the agent"
        return f"Give {whom} a `price: {{input, output}}`, in USD for a million tokens."

    async def _request(self, lookup: Lookup, recorded: RecordedCall, request: Request) -> Json:
        tokens = RedactedStream(self._token)
        lookup.begin()
        try:
            response = await ask_in_span(
                self.model, request, tokens.write, self.agent, self.attempt.thread_id
            )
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
        result = await lookup.finish(
            recorded, self._stored(response, recorded), self._shown(request), charge=charge
        )
        if charge.cost is None and self.attempt.budgeted:
            self._warn_of_unknown_cost(response.usage)
        self._warn_of_unseen_files(request, response.usage)
        return result

    def _warn_of_unseen_files(self, request: Request, usage: Usage | None) -> None:
        """Some servers drop a file without a word. Only their count of tokens tells."""
        if usage is None or not usage.input_tokens or not request.media:
            return
        least = request.characters // 8 + sum(min(each.tokens // 2, 64) for each in request.media)
        if usage.input_tokens < least:
            message = (
                f'The model "{self.model.name}" counted only {usage.input_tokens:,} input tokens, so its '
                f'server may have dropped "{request.media[-1].file["name"]}". Check that it takes such files.'
            )
            self.attempt.emit("warning", {"message": message})

    def _stored(self, response: Response, recorded: RecordedCall) -> Json:
        stored = {"content": response.text} | (
            {"tool_calls": response.tool_calls} if response.tool_calls else {}
        )
        if not response.native:
            return redact_json(stored)
        return redact_json(stored) | {NATIVE: signed.sealed(response.native, self._author, recorded.key)}

    async def _wait_out(self, error: ModelError, waited: int) -> None:
        if error.outcome != RATE_LIMITED or (outage_of(self.model) and not self.is_last):
            raise error
        wait = 2.0**waited if error.retry_after is None else error.retry_after
        advice = ": resume later." if self.is_last else "."
        if wait > LONGEST_WAIT:
            raise ModelError(
                f"{error} It asks for a wait of {wait:.0f} seconds{advice}", error.outcome
            ) from None
        if waited == RATE_LIMIT_WAITS:
            raise ModelError(f"{error} It still held after {waited} waits{advice}", error.outcome) from None
        cause = {"node": self.attempt.node, "type": "RateLimit", "message": str(error)}
        progress = {"attempt": waited + 1, "attempts": RATE_LIMIT_WAITS + 1, "wait": wait}
        self.attempt.emit("node_retry", cause | progress)
        await asyncio.sleep(wait)

    def _token(self, text: str) -> None:
        self.attempt.emit("token", {"text": text, "agent": self.agent})

    def _tell_wait(self, recorded: RecordedCall, wait: dict[str, Json]) -> None:
        call = {"agent": self.agent, "model": _label(self.model), "call": recorded.key}
        self.attempt.emit("waiting", call | wait)

    def _warn_of_unknown_cost(self, usage: Usage | None) -> None:
        if usage is not None and usage.tier:
            lack, advice = f'has no known price in the tier "{usage.tier}"', f" {self._price_advice}"
        else:
            lack, advice = "reported no usage", ""
        message = f'The model "{self.model.name}" {lack}, so the budget misses this call.{advice}'
        self.attempt.emit("warning", {"message": message})

    def _charge(self, usage: Usage | None, outcome: str, refused: bool = False) -> Charge:
        return charge_of(self.agent, self.model, usage, outcome, refused)


def charge_of(agent: str, model: Model, usage: Usage | None, outcome: str, refused: bool = False) -> Charge:
    if usage is not None:
        cost = model.cost(usage)
    else:
        cost = Decimal(0) if refused or model.cost(Usage(1, 1)) == 0 else None
        usage = Usage()
    return Charge(
        agent=agent,
        provider=model.provider,
        model=model.name,
        input_tokens=usage.input_tokens,
        cached_tokens=usage.cache_read_tokens,
        output_tokens=usage.output_tokens,
        cost=cost,
        outcome=outcome,
    )


def _label(model: Model) -> str:
    return model.name if model.name == model.provider else f"{model.provider}:{model.name}"


def _new_input(request: Request) -> Json:
    """The part of a request that is new. Storing the whole history with every call would be quadratic."""
    messages, start = request.messages, request.new_from
    shown: dict[str, Json] = {"prompt": request.prompt}
    if files := [file for it in messages[start:] for file in files_in(it["content"])]:
        shown["files"] = files
    if start:
        shown["earlier_messages"] = start
    elif request.instructions:
        shown["instructions"] = request.instructions
    if request.context and not (messages and messages[-1]["role"] == "tool"):
        shown["context"] = request.context
    return redact_json(shown)
