"""The Approvals page, with what waits in all graphs and the past answers, and the count on every page."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from functools import partial

from nicegui import background_tasks, ui

from studio.runtime.answers import PauseEntry
from studio.service.approvals import inbox_page, inbox_sizes
from studio.service.readable import in_words, is_simple
from studio.service.studio import Studio
from studio.web import frame
from studio.web.access import for_page
from studio.web.addresses import batch_address, run_address
from studio.web.approvals import wording
from studio.web.approvals.dialog import Approvals
from studio.web.callers import page_caller
from studio.web.figures import ago, clock, place
from studio.web.kit import Button, Field, LinkButton, Text, chip, empty_state, fold, row, stack, tag, tile
from studio.web.kit.parts import Tone
from studio.web.lists import KeyedList, Pager, keep_in_address
from studio.web.live import on_change, outage_allowed, trouble_banner
from studio.web.records.readable import show_readable
from studio.web.values import as_text

_PAGE = 15
_GLIMPSE = 300
_CLOCK_SECONDS = 10
_FOCUS_WHEN_FREE = """(function wait() {
  const link = document.getElementById("%s");
  if (document.querySelector(".s-dialog")) setTimeout(wait, 100);
  else requestAnimationFrame(() => link.focus());
})()"""
_VERDICTS: dict[object, tuple[str, Tone]] = {
    "approve": ("Approved", "ok"),
    "reject": ("Rejected", "danger"),
    None: ("Answered", "accent"),
}


def register(studio: Studio) -> None:
    def count_waiting(made: frame.Frame) -> None:
        client, reach = ui.context.client, made.caller.reach("answer")

        async def count() -> None:
            with outage_allowed():
                waiting = await asyncio.to_thread(studio.threads.inbox_size, reach=reach)
                if not client.is_deleted:
                    made.set_waiting(waiting)

        def count_soon(_: object = None) -> None:
            background_tasks.create_lazy(count(), name=f"waiting {client.id}")

        if made.caller.may_everywhere("answer"):
            made.set_waiting(studio.feed.waiting)
            client.on_delete(studio.feed.inbox.add(made.set_waiting))
        elif made.caller.may("answer"):
            count_soon()
            client.on_delete(studio.feed.inbox.add(count_soon))

    frame.made.add(count_waiting)

    @ui.page("/approvals", response_timeout=frame.PAGE_SECONDS)
    async def approvals_page(batch: str = "", review: str = "") -> None:
        with outage_allowed():
            inbox = Inbox(for_page(studio, "answer"), batch or None)
            inbox.approvals.resumes_all |= review == "all"
            await inbox.reload()
            if batch:
                await inbox.approvals.open()


@dataclass(frozen=True)
class _Line:
    entry: PauseEntry
    when: str
    left: str | None


def _lines(entries: list[PauseEntry]) -> dict[str, _Line]:
    return {
        each.pause.id: _Line(
            each,
            ago(each.settled or each.asked),
            wording.time_left(each.pause.deadline) if each.pause.deadline and not each.settled else None,
        )
        for each in entries
    }


class Inbox:
    def __init__(self, studio: Studio, batch: str | None) -> None:
        self._database, self._batch, self._lock = studio.database, batch, asyncio.Lock()
        self.approvals = Approvals(studio, batch=batch)
        self._reach, way_back = studio.caller.reach("answer"), batch if studio.caller.may("view") else None
        scope = "all graphs" if studio.caller.graphs is None else "your graphs"
        scope = f"the batch “{as_text(batch, _GLIMPSE)}”" if batch else scope
        with frame.Frame("Approvals", "Approvals").sheet().props("role=main"):
            with row("s-page-head"):
                with tag("div"):
                    Text("Approvals", "s-heading", tag="h1")
                    Text(f"What waits for a person, in {scope}", "s-muted s-wrap")
                with row():
                    if way_back:
                        self._back = LinkButton("Back to the batch", batch_address(way_back), "arrow_back")
                    self._all = Button("Review all", self._review, "playlist_play", look="primary")
            trouble_banner(studio)
            with tag("section", "s-card s-list", aria_label="Waiting"):
                self._waiting = KeyedList(tag("div", role="list"), self._waiting_line)
                with tag("div", "s-list") as self._none_waiting:
                    self._way_back = _none_waiting(way_back)
            self._waiting_pages = Pager(_PAGE, self.reload, "page")
            with tag("section", "s-stack s-gallery-head", aria_label="Past answers") as self._record:
                Text("Past answers", "s-heading", tag="h2")
                self._past = KeyedList(tag("div", "s-card s-list", role="list"), _past_line)
                self._past_pages = Pager(_PAGE, self.reload, "past")
            ui.timer(_CLOCK_SECONDS, on_change(studio, self.reload), immediate=False)

    async def reload(self) -> None:
        page = partial(inbox_page, self._database, self._batch, reach=self._reach)
        async with self._lock:
            count, past_count = await asyncio.to_thread(inbox_sizes, self._database, self._batch, self._reach)
            at, past_at = self._waiting_pages.fit(count), self._past_pages.fit(past_count)
            waiting, past = await asyncio.to_thread(
                lambda: (page(at, _PAGE, False), page(past_at, _PAGE, True))
            )
            if self._all.is_deleted:
                return
            self._waiting.show(_lines(waiting))
            self._past.show(_lines(past))
            self._all.visible, self._none_waiting.visible = count > 1, not waiting
            self._record.visible = bool(past)
            if self._way_back is not None:
                if self._back.visible and not waiting:
                    ui.run_javascript(_FOCUS_WHEN_FREE % self._way_back.html_id)
                self._back.visible = bool(waiting)

    async def _review(self, thread_id: str | None = None, pause: str | None = None) -> None:
        keep_in_address(review="" if thread_id or self._batch else "all")
        await self.approvals.open(thread_id, pause)

    def _waiting_line(self, line: _Line) -> ui.element:
        entry, pause = line.entry, line.entry.pause
        with row("s-asking", role="listitem", data_asking=pause.id) as element:
            with _about(entry, f"asked {line.when}", entry.asked):
                if glimpse := _glimpse(entry):
                    Text(glimpse, "s-muted s-asking-glimpse").move(target_index=1)
            with row("s-asking-side"):
                if line.left:
                    chip(line.left, "warning")
                thread_id = None if self._batch else entry.thread_id
                Button("Review", partial(self._review, thread_id, pause.id))
        return element


def _none_waiting(batch: str | None) -> LinkButton | None:
    if batch is None:
        hint = "A run that reaches an approval, an interrupt or a question appears here at once."
        empty_state("inbox", "Nothing is waiting", hint)
        return None
    hint = "If a row that is still running needs a person, it appears here at once."
    with empty_state("task_alt", "Nothing in this batch is waiting", hint):
        return LinkButton("Back to the batch", batch_address(batch), "arrow_back", look="primary")


def _about(entry: PauseEntry, when: str, moment: float) -> ui.element:
    tile(*wording.LOOKS[entry.pause.kind])
    with stack("s-grow") as about:
        Text(wording.title_of(entry.pause), "s-asking-title s-wrap")
        with row("s-asking-facts"):
            where = [entry.graph, *entry.pause.path] if entry.graph else entry.pause.path
            Text(as_text(place(where, entry.pause.node), _GLIMPSE), "s-wrap")
            if page_caller().may("read", entry.graph):
                Text(entry.thread_id, "s-clip", tag="a", href=run_address(entry.thread_id))
            else:
                Text(entry.thread_id, "s-clip")
            Text(when, "s-wrap", title=clock(moment))
    return about


def _glimpse(entry: PauseEntry) -> str:
    data = entry.pause.data
    if entry.pause.kind == "tool":
        arguments = {**data["arguments"], **(entry.answer or {}).get("updates", {})}
        values = {name: value for name, value in arguments.items() if value != ""}
    else:
        values = {**data.get("show", {}), **data.get("edit", {})}
    parts = []
    for name, value in values.items():
        is_record = entry.pause.kind != "tool" and isinstance(value, dict) and not is_simple(value)
        parts.append(("" if is_record else f"{name}: ") + as_text(in_words(value), _GLIMPSE))
    return as_text(" · ".join(parts), _GLIMPSE)


def _past_line(line: _Line) -> ui.element:
    entry, answer = line.entry, line.entry.answer or {}
    who = f"by {answer['by']}, " if answer.get("by") else ""
    with row("s-asking", role="listitem", data_asking=entry.pause.id) as element:
        with _about(entry, as_text(who + line.when, _GLIMPSE), entry.settled or entry.asked):
            # The calls of a round share a title.
            if entry.pause.kind == "tool" and (glimpse := _glimpse(entry)):
                Text(glimpse, "s-muted s-asking-glimpse").move(target_index=1)
            if answer.get("value") is not None:
                Text(as_text(in_words(answer["value"]), 10 * _GLIMPSE), "s-wrap")
            if answer.get("comment"):
                Text(as_text(answer["comment"], 10 * _GLIMPSE), "s-wrap s-asking-comment")
            if updates := answer.get("updates"):
                with fold(as_text(f"Edited {', '.join(updates)}", _GLIMPSE)):
                    for name, value in updates.items():
                        with Field(as_text(name)):
                            show_readable(value)
        with row("s-asking-side"):
            choice = answer.get("choice")
            if entry.answer is None:
                chip("Expired", "warning")
            else:
                chip(*_VERDICTS.get(choice) or (wording.label_of(str(choice), entry.pause.choices), "accent"))
    return element
