"""A trigger's settings."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from studio.errors import InputError, Problem
from studio.graph import edits
from studio.graph.fields import Json
from studio.graph.schedules import zone_names
from studio.graph.triggers import VARIABLES, Trigger
from studio.web.canvas.rows import trigger_of
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.form import GeneralProblems, QuickActions, form, form_button, name_setting
from studio.web.editor.triggers.cron_input import CronInput
from studio.web.editor.triggers.standing import Address, RecentFirings, Served, Upcoming
from studio.web.forms.control import Binding, Control
from studio.web.forms.inputs import MakeInput, MappingInput, SwitchInput, TextInput, name_input
from studio.web.forms.text_formats import EXPRESSION, NAME, VARIABLE, TextFormat
from studio.web.kit import Button, row, stack
from studio.web.kit.buttons import Action

_SETTINGS = {"schedule": ("cron", "timezone"), "webhook": ("webhook", "secret_env", "key")}
_INPUT_HINTS = {
    "schedule": "Each row sets a channel. It can read time, the time of the firing: time[:10] is its date.",
    "webhook": "Each row sets a channel from body, headers, query or time, as in body.email.",
}


def _read_hook(text: str) -> str:
    if not text.strip():
        raise InputError("Give it a name, such as signup.")
    return text.strip()


class TriggerForm:
    """`try_it` opens the trial of a trigger by its name, where one can be run."""

    def __init__(self, context: EditorContext, ref: PartRef, try_it: Callable[[str], object] | None) -> None:
        self._context, self._ref = context, ref
        self._kind = kind = context.graph.triggers[ref.name].kind
        with stack():
            Served(context, ref)
            if try_it and not context.within:
                with row():
                    Button("Try it", lambda: try_it(ref.name), "science")
            with form(context):
                GeneralProblems(context, self._is_general)
                QuickActions(self._removals)
                name_setting(context, ref)
                self._main = self._schedule() if kind == "schedule" else self._webhook()
            (Upcoming if kind == "schedule" else Address)(context, ref)
            with form(context):
                if kind == "webhook":
                    self._proof_and_key()
                rows = partial(
                    MappingInput, key=name_input("channel", context.channels), value=self._expression
                )
                Control(self._bind("input"), "Input", rows, _INPUT_HINTS[kind])
                Control(self._bind("enabled"), "Enabled", SwitchInput)
            RecentFirings(context, ref)
            with form(context):
                form_button("Delete trigger", lambda: context.apply(edits.RemoveTrigger(ref.name)), "delete")

    def focus(self) -> None:
        self._main.focus()

    def _schedule(self) -> Control:
        cron = self._control("cron", "Schedule", CronInput)
        zones = sorted(zone_names())
        zone = partial(TextInput, text_format=NAME, words=lambda: zones, default="UTC")
        self._control("timezone", "Time zone", zone, "Type a city, and pick from the list.")
        return cron

    def _webhook(self) -> Control:
        name = partial(TextInput, text_format=TextFormat(NAME.write, _read_hook), mono=True)
        return self._control("webhook", "Webhook name", name)

    def _proof_and_key(self) -> None:
        hint = "The variable, in .env or the environment, that holds the secret that senders prove."
        self._control("secret_env", "Secret variable", _SecretVariable, hint)
        key = partial(self._expression, text_format=NAME, placeholder="body.id")
        self._control("key", "Key", key, "Tells events apart. Each key starts one run.")

    def _control(self, key: str, label: str, make: MakeInput, hint: str = "") -> Control:
        """Half a setting is not saved, since a server on this folder would act on it."""
        return Control(self._bind(key), label, make, hint, until_done=True)

    def _expression(
        self, label: str, text_format: TextFormat = EXPRESSION, placeholder: str = "expression"
    ) -> TextInput:
        words = VARIABLES[self._kind]
        return TextInput(
            label, text_format, words=lambda: words, mode="word", placeholder=placeholder, lines=1, mono=True
        )

    def _bind(self, key: str) -> Binding:
        def get() -> Json:
            return getattr(self._context.part(self._ref), key, None) or None

        def edit(value: Json) -> edits.Edit:
            return self._edit({key: bool(value) if key == "enabled" else value})

        return self._context.bind_custom(get, edit, lambda each: self._setting_of(each) == key)

    def _edit(self, fields: dict[str, Json]) -> edits.Edit:
        if self._context.part(self._ref) is None:
            raise InputError(f'"{self._ref.name}" has been deleted.')
        return edits.SetTrigger(self._ref.name, fields)

    def _setting_of(self, problem: Problem) -> str | None:
        """`None` if the problem is not this trigger's."""
        if trigger_of(problem, self._context.graph) != self._ref.name:
            return None
        return (problem.field or "").removeprefix(f"triggers.{self._ref.name}")[1:].partition(".")[0]

    def _is_general(self, problem: Problem) -> bool:
        return self._setting_of(problem) not in (None, "input", *_SETTINGS[self._kind])

    def _removals(self) -> dict[str, Action]:
        """For the settings of the other kind, which have no field here."""
        trigger = self._context.part(self._ref)
        foreign = _SETTINGS["webhook" if self._kind == "schedule" else "schedule"]
        return {
            f'Remove "{key}"': partial(self._remove, key)
            for key in foreign
            if getattr(trigger, key, None) is not None
        }

    def _remove(self, key: str) -> None:
        self._context.apply(self._edit({key: None}))


class _SecretVariable(TextInput):
    def __init__(self, label: str) -> None:
        super().__init__(label, VARIABLE, placeholder="HOOK_SECRET", mono=True)

    def read(self) -> Json:
        if (name := super().read()) and not Trigger(secret_env=name).secret_variable:
            raise InputError("Give a variable's name, such as HOOK_SECRET. The secret itself goes in .env.")
        return name
