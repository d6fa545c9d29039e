"""The parts of a trigger's form that are only read: who fires it, where, when next, and how it went."""

from __future__ import annotations

from time import time
from typing import Generic, TypeVar
from urllib.parse import quote

from nicegui import ui

from studio.diagram.triggers import in_words
from studio.errors import InputError
from studio.graph.schedules import Schedule
from studio.graph.triggers import Trigger
from studio.service.triggers.standing import Standing
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.triggers.wording import Fact, day_and_time, firing_fact
from studio.web.forms.inputs import Refreshable
from studio.web.kit import Field, IconButton, Text, icon, row, tag, toast

T = TypeVar("T")

_PREVIEWED = 4


class _Part(Refreshable, Generic[T]):
    """Drawn again only when its `content` changes. With none, it is hidden."""

    def __init__(self, context: EditorContext, ref: PartRef) -> None:
        super().__init__()
        self.context, self._ref = context, ref
        self._shown: T | None = None
        self.refresh()

    def content(self, trigger: Trigger, standing: Standing | None) -> T | None:
        raise NotImplementedError

    def draw(self, content: T) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        trigger = self.context.graph.triggers.get(self._ref.name)
        content = self.content(trigger, self.context.standings.get(self._ref.name)) if trigger else None
        self.visible = bool(content)
        if content and content != self._shown:
            self._shown = content
            with self.clear():
                self.draw(content)


class Served(_Part[tuple[bool, str]]):
    def content(self, trigger: Trigger, standing: Standing | None) -> tuple[bool, str]:
        is_served = bool(standing and standing.is_served)
        if trigger.kind == "webhook":
            who = "Only studio serve takes a webhook's requests, never the editor."
        else:
            who = "Only studio serve and studio worker fire a schedule, never the editor."
        if not trigger.enabled:
            return False, f"{who} This one is off."
        return (
            is_served,
            f"{who} {'This one is being served.' if is_served else 'Nothing serves this one now.'}",
        )

    def draw(self, content: tuple[bool, str]) -> None:
        is_served, text = content
        with row("s-remarks s-served s-small", data_tone="ok" if is_served else "plain", role="note"):
            icon("check_circle" if is_served else "info")
            Text(text, "s-wrap")


class Upcoming(_Part[list[str]]):
    """The schedule in words, then its next times."""

    def content(self, trigger: Trigger, standing: Standing | None) -> list[str] | None:
        try:
            schedule, times = Schedule(trigger.cron or "", trigger.timezone), [time()]
        except InputError:  # Its field says why.
            return None
        for _ in range(_PREVIEWED):
            times.append(schedule.next(times[-1]))
        words = f"{in_words(trigger.cron or '')}, in {schedule.zone.key}."
        return [words, *(day_and_time(each, schedule.zone) for each in times[1:])]

    def draw(self, content: list[str]) -> None:
        with Field("Next firings", content[0]), tag("ul", "s-firings", aria_label="Next firings"):
            for text in content[1:]:
                Text(text, tag="li")


class Address(_Part[str]):
    def content(self, trigger: Trigger, standing: Standing | None) -> str | None:
        return trigger.webhook and f"{self.context.hooks_origin}/hooks/{quote(trigger.webhook)}"

    def draw(self, content: str) -> None:
        def copy() -> None:
            ui.clipboard.write(content)
            toast("Copied.", "ok")

        is_whole = not content.startswith("/")
        hint = "Senders POST to it." if is_whole else "Senders POST to this path of studio serve."
        with Field("Address", hint), row("s-hook-address"):
            Text(content, "s-code s-grow", tag="code")
            IconButton("Copy the address", "content_copy", copy)


class RecentFirings(_Part[list[Fact]]):
    def content(self, trigger: Trigger, standing: Standing | None) -> list[Fact] | None:
        return [firing_fact(each, standing) for each in standing.firings] if standing else None

    def draw(self, content: list[Fact]) -> None:
        with Field("Last firings"), tag("ul", "s-firings", aria_label="Last firings"):
            for fact in content:
                with tag("li", "s-wrap", data_tone=fact["tone"]):
                    Text(fact["text"], tag="a", href=fact["link"]) if fact["link"] else Text(fact["text"])
