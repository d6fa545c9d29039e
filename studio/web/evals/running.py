"""Starting, resuming and deleting experiments, with the question that each asks first."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import cast

from studio.errors import Conflict, InputError
from studio.service.batch.batches import Limits
from studio.service.evals import reading
from studio.service.evals.effects import real_calls
from studio.service.evals.files.model import Eval
from studio.service.evals.results import Experiment, Mode
from studio.service.evals.storing import MAX_REPEATS
from studio.service.studio import Studio
from studio.web.batches.actions import Question
from studio.web.batches.limits import LimitFields
from studio.web.evals.reading import read_file
from studio.web.evals.wording import BASE
from studio.web.figures import counted
from studio.web.kit import Choice, Field, Text, TextBox, tag, toast
from studio.web.values import as_text

_MODES = {
    "reuse": "Reuse: make only new calls",
    "fresh": "Fresh: make every call again",
    "offline": "Offline: make no call",
}
_ONLY_OFFLINE = "Under studio serve, evals run offline, since recording a call changes a file."
_MOST_NAMED = 8
_AT_A_TIME = 4

_starting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by eval file, for all tabs


@dataclass(frozen=True)
class _Options:
    variant: str | None = None
    mode: Mode = "reuse"
    repeat: int = 1
    limits: Limits = Limits(None, _AT_A_TIME)  # noqa: RUF009


class Running:
    """`show` is called after each action, with the number of an experiment that has been started."""

    def __init__(self, studio: Studio, path: str, show: Callable[[int | None], Awaitable[None]]) -> None:
        self._studio, self._path, self._show = studio, path, show
        self._usual = self._chosen = _Options(mode="offline" if studio.unattended else "reuse")
        self._last: Question | None = None
        self._is_busy = False
        self.latest = 0
        """The number of the newest experiment that the page shows."""

    def _question(self, title: str, *paragraphs: str) -> Question:
        if self._last is not None and self._last.value:  # this is the second click of two
            self._last.close()
        self._last = Question(title, *paragraphs)
        return self._last

    async def _read(self) -> Eval:
        await self._studio.flush()
        return (await asyncio.to_thread(read_file, self._studio, self._path)).runnable()

    async def run(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            try:
                await self._start(self._usual, self.latest)
            finally:
                self._is_busy = False

    async def run_with_options(self) -> None:
        eval, chosen, served = await self._read(), self._chosen, self._studio.unattended
        question = self._question("Run eval")
        with question.body:
            with Field("Variant") as field:
                options = {"": BASE.capitalize()} | {name: name for name in eval.variants}
                variant = Choice(
                    "Variant", options, chosen.variant if chosen.variant in eval.variants else ""
                )
            field.visible = bool(eval.variants)
            with Field("Recorded calls", _ONLY_OFFLINE * served):
                mode = Choice(
                    "Recorded calls", {"offline": _MODES["offline"]} if served else _MODES, chosen.mode
                )
            with Field("Repeats", "Runs of each case. More than one shows which are unstable.") as repeats:
                repeat = TextBox("Repeats", str(chosen.repeat), on_edit=lambda _: repeats.say(None))
            fields = LimitFields(chosen.limits, noun="case")

        async def act() -> bool:
            text, limits = repeat.value.strip(), fields.read()
            if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_REPEATS):
                repeats.say(f"Give a whole number from 1 to {MAX_REPEATS}.")
                return False
            if limits is not None:
                self._chosen = _Options(variant.value or None, cast(Mode, mode.value), int(text), limits)
                await self._start(self._chosen, self.latest)
            return limits is not None

        question.ask("Run", act)

    async def _start(self, options: _Options, seen: int, agreed: list[str] | None = None) -> None:
        """If another tab has begun the same meanwhile, that one is shown in the place of a second."""
        studio, variant = self._studio, options.variant
        if studio.unattended and options.mode != "offline":
            raise InputError(_ONLY_OFFLINE)
        async with _starting[self._path]:
            eval = await self._read()
            others = await asyncio.to_thread(reading.experiments, studio.database, self._path)
            alike = [
                it
                for it in others
                if (it.variant, it.mode, it.repeats) == (variant, options.mode, options.repeat)
            ]
            if twin := next((it for it in alike if it.status == "running" or it.number > seen), None):
                number = twin.number
                toast(f"#{number} was started already, with the same options.")
            else:
                calls = await asyncio.to_thread(real_calls, eval, variant, options.mode)
                if (runs := len(eval.cases) * options.repeat) > 1 and calls and calls != agreed:
                    self._ask_about(calls, runs, options)
                    return
                started = await studio.evals.start(
                    eval,
                    variant=variant,
                    mode=options.mode,
                    repeat=options.repeat,
                    budget=options.limits.budget,
                    concurrency=options.limits.concurrency,
                )
                number = started.number
        await self._show(number)

    def _ask_about(self, calls: list[str], runs: int, options: _Options) -> None:
        async def act() -> bool:
            await self._start(options, self.latest, calls)
            return True

        unless = "" if options.mode == "fresh" else ", unless the same call is recorded"
        question = self._question(
            "Make real calls?", f"Each of {counted(runs, 'run')} may really use these{unless}:"
        )
        with question.body, tag("ul", "s-eval-calls"):
            for call in calls[:_MOST_NAMED]:
                Text(as_text(call, 200), "s-wrap", tag="li")
            if more := calls[_MOST_NAMED:]:
                Text(f"and {len(more):,} more", tag="li")
        question.ask("Run with real calls", act)

    async def stop(self, experiment: Experiment) -> None:
        await self._studio.evals.stop(experiment)
        await self._show(None)

    async def resume(self, experiment: Experiment) -> None:
        """It asks for a budget, if the experiment's own is spent."""
        if self._studio.unattended and experiment.mode != "offline":
            raise Conflict(_ONLY_OFFLINE)
        if experiment.budget is None or experiment.spent < experiment.budget:
            await self._studio.evals.resume(experiment)
            await self._show(None)
            return

        async def act() -> bool:
            if (limits := fields.read()) is not None:
                await self._studio.evals.resume(
                    experiment, budget=limits.budget, concurrency=limits.concurrency
                )
                await self._show(None)
            return limits is not None

        question = self._question(
            f"Resume #{experiment.number}", "It has spent its budget. Raise it to go on."
        )
        with question.body:
            fields = LimitFields(Limits(experiment.budget, _AT_A_TIME), experiment.spent, noun="case")
        question.ask("Resume", act)

    def delete(self, experiment: Experiment) -> None:
        async def act() -> bool:
            await self._studio.evals.delete(experiment)
            await self._show(None)
            return True

        self._question(
            f"Delete experiment #{experiment.number}?",
            f"Its scores and its {counted(experiment.total, 'run')} are removed for good. "
            "The eval file, the recorded calls and the recorded costs stay.",
        ).ask("Delete", act, "danger")
