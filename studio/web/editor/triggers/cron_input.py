"""A schedule's input: common ones to choose from, beside the cron text that they stand for."""

from __future__ import annotations

import re

from studio.errors import InputError
from studio.graph.fields import Json
from studio.web.forms.inputs import Input, TextInput
from studio.web.forms.text_formats import NAME
from studio.web.kit import Choice, row

_OWN = "own"
# One that begins with "@" has the minute and the hour of a time of day there.
_PRESETS = {
    "* * * * *": "Every minute",
    "*/5 * * * *": "Every 5 minutes",
    "*/15 * * * *": "Every 15 minutes",
    "0 * * * *": "Every hour",
    "@ * * *": "Every day",
    "@ * * 1-5": "Every weekday",
    **{
        f"@ * * {number % 7}": f"Every {day}"
        for number, day in enumerate(
            ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"), 1
        )
    },
    "@ 1 * *": "First of the month",
    "@ L * *": "Last of the month",
}
_TIMES = [f"{hour:02}:{minute:02}" for hour in range(24) for minute in (0, 30)]
_AT_A_TIME = re.compile(r"([0-5]?[0-9]) ([01]?[0-9]|2[0-3]) (.+)")


class CronInput(Input):
    def __init__(self, label: str) -> None:
        super().__init__()
        with self.classes("s-stack s-tight"):
            with row("s-cron-presets"):
                self._preset = Choice("Repeats", _PRESETS | {_OWN: "Custom"}, _OWN, self._picked)
                self._time = Choice("Time of day", _TIMES, "09:00", self._picked)
            self._cron = TextInput("Cron text", NAME, placeholder="minute hour day month weekday", mono=True)
        for choice in (self._preset, self._time):  # They follow from the text.
            choice.never_keep()

    def show(self, value: Json) -> None:
        self._cron.show(value)
        self._follow_text()

    def read(self) -> Json:
        if (cron := self._cron.read()) is None:
            raise InputError("Choose how it repeats, or type the cron text.")
        return cron

    def changed(self, *, done: bool = True) -> None:
        self._follow_text()
        super().changed(done=done)

    def _follow_text(self) -> None:
        cron = " ".join((self._cron.read() or "").split())
        if (found := _AT_A_TIME.fullmatch(cron)) and f"@ {found[3]}" in _PRESETS:
            self._preset.value, self._time.value = f"@ {found[3]}", f"{found[2]:0>2}:{found[1]:0>2}"
            self._time.set_options(sorted({*_TIMES, self._time.value}))
        else:
            self._preset.value = cron if cron in _PRESETS and "@" not in cron else _OWN
        self._time.visible = "@" in self._preset.value

    def _picked(self, _: str) -> None:
        if self._preset.value == _OWN:
            self._time.visible = False
            self._cron.focus()
            return
        hour, minute = map(int, self._time.value.split(":"))
        self._cron.show(self._preset.value.replace("@", f"{minute} {hour}"))
        self.changed()
