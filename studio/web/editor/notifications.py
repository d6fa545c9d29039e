"""A graph's notifications, among its settings. Each can send a test."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from studio.errors import InputError, StudioError
from studio.graph.checks.notify import notify_problems
from studio.graph.fields import Json
from studio.graph.files.from_data import make
from studio.graph.model import Graph
from studio.graph.notify import EVENTS, TEMPLATE_NAMES, Event, Notify
from studio.service.notifications import send_test
from studio.web.editor.context import EditorContext
from studio.web.forms.control import Control
from studio.web.forms.inputs import Input, ListInput, MappingInput, TextInput, name_input
from studio.web.forms.text_formats import NAME, TEXT, VALUE
from studio.web.kit import Button, Field, Switch, Text, fold, row, set_prop, tag
from studio.web.kit.buttons import perform
from studio.web.kit.inputs import Checkbox
from studio.web.kit.parts import Tone, unfold

_EVENTS = {
    "pause": "Waits for a person",
    "completed": "Completes",
    "failed": "Fails",
    "crashed": "Crashes",
    "stopped": "Is stopped",
}
_ONCE = "(event) => event.detail < 2 && emit()"

_template = partial(TextInput, words=lambda: TEMPLATE_NAMES, mode="template", lines=1)


def notifications(context: EditorContext) -> None:
    binding = context.bind_graph("notify")
    with fold("Notifications", is_open=bool(context.graph.notify)):
        entries: Callable[[str], Input] = partial(ListInput, make=partial(NotifyInput, context))
        Control(
            binding,
            "Notification",
            entries,
            "Posts to Slack, or to any URL, when something happens to a run.",
        ).field.head.visible = False


class NotifyInput(Input):
    """One entry. A body that is just `{text: …}` is edited as its message."""

    def __init__(self, context: EditorContext, label: str) -> None:
        super().__init__()
        self._context = context
        self._order: list[Event] = []
        self._is_sending = False
        with self.classes("s-stack s-nested").props("role=group"):
            self.props["aria-label"] = label
            with Field("When a run"), tag("div", "s-events"):
                self._events = {
                    each: Checkbox(_EVENTS[each], on_change=lambda _: self.changed()) for each in EVENTS
                }
            with Field("URL", "{{ env.NAME }} reads a secret address from .env."):
                self._url = _template(f"{label} URL", NAME, placeholder="{{ env.SLACK_URL }}", mono=True)
            with Field(
                "Message", "It can use message, link, event, graph and thread_id."
            ) as self._message_field:
                self._message = _template(
                    f"{label} message", TEXT, lines=2, default="{{ message }} {{ link }}"
                )
            with Field("Body") as self._body_field:
                self._body = _template(
                    f"{label} body", VALUE, lines=3, placeholder='{"text": "{{ message }}"}', mono=True
                )
            with fold("More") as self._more:
                self._is_json = Switch("Write the body as JSON", on_change=self._switched)
                with Field("Headers"):
                    self._headers = MappingInput(
                        f"{label} headers", name_input("name"), partial(_template, mono=True), blank=""
                    )
            with row("s-offers"):
                self._send = Button("Send a test", icon="send").classes("s-small")
            self._outcome = Text("", "s-remarks s-small s-wrap s-outcome", role="status")
        self._send.on("click", lambda: perform(self._test), js_handler=_ONCE)

    def show(self, value: Json) -> None:
        value = value or {}
        self._order, body = value.get("on", []), value.get("json")
        for event, box in self._events.items():
            box.value = event in self._order
        self._url.show(value.get("url"))
        self._headers.show(value.get("headers"))
        self._show_body(body, is_json=not _is_message(body))
        if self._is_json.value or value.get("headers"):
            unfold(self._more)

    def read(self) -> Json:
        ticked = [event for event in dict.fromkeys([*self._order, *EVENTS]) if self._events[event].value]
        entry = {
            "on": ticked or None,
            "url": self._url.read(),
            "json": self._read_body(is_json=self._is_json.value),
            "headers": self._headers.read(),
        }
        return {key: value for key, value in entry.items() if value is not None} or None

    def changed(self, *, done: bool = True) -> None:
        self._say("")  # It was about other settings.
        super().changed(done=done)

    def _read_body(self, *, is_json: bool) -> Json:
        if is_json:
            return self._body.read()
        return (text := self._message.read()) and {"text": text}

    def _show_body(self, body: Json, *, is_json: bool) -> None:
        self._is_json.value = self._body_field.visible = is_json
        self._message_field.visible = not is_json
        self._body.show(body if is_json else None)
        self._message.show(None if is_json or body is None else body["text"])

    def _switched(self, is_json: bool) -> None:
        self._is_json.value = not is_json
        body = self._read_body(is_json=not is_json)
        if not (is_json or _is_message(body)):
            raise InputError('This body holds more than a "text". Empty it first, or keep it as JSON.')
        self._show_body(body, is_json=is_json)
        self.changed()

    async def _test(self) -> None:
        """It sends what is shown, saved or not."""
        if self._is_sending:
            return
        context, shown = self._context, self.read() or {}
        context.studio.caller.require("change", context.path)
        self._is_sending = True
        self._say("Sending…")
        try:
            entry = make(Notify, shown | {"on": shown.get("on") or ["completed"]})
            errors = [each for each in notify_problems(Graph(notify=[entry])) if each.severity == "error"]
            if errors:
                raise InputError(errors[0].message.partition(": ")[2])
            await send_test(context.studio.database, context.graph, context.path, entry)
        except StudioError as error:
            self._say(f"The test failed. {error}", "danger")
        else:
            self._say("Sent, and the receiver accepted it.", "ok")
        finally:
            self._is_sending = False

    def _say(self, text: str, tone: Tone = "plain") -> None:
        if not self.is_deleted:
            self._outcome.text = text
            set_prop(self._outcome, "data-tone", tone)


def _is_message(body: Json) -> bool:
    return body is None or (
        isinstance(body, dict)
        and body.keys() == {"text"}
        and isinstance(body["text"], str)
        and body["text"] != ""
    )
