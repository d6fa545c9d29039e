"""The input for a JSON Schema: a row for each field, with the JSON as its other view."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.schema_fields import (
    ANY,
    CHOICE,
    OBJECT,
    OTHER,
    SchemaField,
    fields_of,
    read_field,
    with_fields,
    with_sources,
)
from studio.web.forms.inputs import Input, ListInput, TextInput, name_input
from studio.web.forms.text_formats import VALUE
from studio.web.kit import Button, Choice, Field, Switch, Text, row, stack
from studio.web.kit.entries import Entered

_LIST = "list of "
_TYPES = {
    "string": "Text",
    "number": "Number",
    "integer": "Whole number",
    "boolean": "Yes or no",
    CHOICE: "Choice",
    "date": "Date",
    "date-time": "Date and time",
    "time": "Time",
    "email": "Email address",
    "uri": "Web address",
    OBJECT: "Object",
    _LIST + OBJECT: "Table",
    ANY: "Anything",
    _LIST + "string": "List of texts",
    _LIST + "number": "List of numbers",
    _LIST + "integer": "List of whole numbers",
    _LIST + "boolean": "List of yes or no",
    _LIST + CHOICE: "List of choices",
    _LIST + "date": "List of dates",
    _LIST + "date-time": "List of dates and times",
    _LIST + "time": "List of times",
    _LIST + "email": "List of email addresses",
    _LIST + "uri": "List of web addresses",
    _LIST + ANY: "List of anything",
}
_NOT_FIELDS = "Only an object's schema can be shown as fields. Clear this to start from fields."


class _FieldRows(ListInput):
    def __init__(self, label: str) -> None:
        super().__init__(f"{label} field", _FieldRow)
        self._shown: tuple[SchemaField, ...] = ()
        self._replaced: tuple[SchemaField, ...] = ()
        self.classes("s-schema-rows")
        add = next(each for each in self.descendants() if isinstance(each, Button))
        add.text, add.props["aria-label"] = "Add a field", f"Add a field to {label}"

    def show(self, value: Json) -> None:
        super().show(value)
        self._shown, self._replaced = tuple(value or ()), ()

    async def enter(self, value: Entered) -> None:
        await super().enter(value)
        self._replaced = self._shown  # The new rows know nothing of the keywords that these carried.

    def fields(self) -> tuple[SchemaField, ...]:
        return with_sources(tuple(self.read() or ()), self._replaced)


class _FieldRow(Input):
    """One field. Its choices and its own fields are kept while another type is picked."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self._label, self._shown = label, SchemaField()
        self._was_named = False
        self._fields: _FieldRows | None = None
        with self.classes("s-schema-field s-stack s-tight"):
            with row("s-schema-head"):
                self._name = name_input("name")(f"{label} name")
                self._type = Choice(f"{label} type", _TYPES, "string", self._type_changed)
            with row("s-schema-about"):
                self._description = TextInput(f"{label} description", placeholder="What it holds", lines=1)
                self._required = Switch("Required", True, lambda _: self.changed()).classes("s-small")
                self._required.default_slot.children[0].props["aria-label"] = f"{label} required"
            with Field("Choices, one on each line") as self._choices_field:
                self._choices = TextInput(f"{label} choices", lines=2, mono=True)
            self._nested = stack("s-tight")
            self._hidden = Text("", "s-muted s-small s-wrap")

    def show(self, value: Json) -> None:
        self._shown = field = value or SchemaField()
        self._name.show(field.name)
        self._type.set_options(_TYPES | ({OTHER: "As in the JSON"} if field.type == OTHER else {}))
        self._type.value = _LIST * field.is_list + field.type
        self._description.show(field.description)
        self._required.value = field.required
        self._choices.show("\n".join(field.choices))
        self._hidden.text = f"Also in the JSON: {', '.join(field.hidden)}"
        self._hidden.visible = bool(field.hidden)
        self._show_parts()

    def read(self) -> Json:
        kind = self._type.value.removeprefix(_LIST)
        lines = (self._choices.read() or "").splitlines() if kind == CHOICE else []
        field = replace(
            self._shown,
            name=self._name.read() or "",
            type=kind,
            is_list=self._type.value.startswith(_LIST),
            required=self._required.value,
            description=self._description.read() or "",
            choices=tuple(filter(None, map(str.strip, lines))),
            fields=self._fields.fields() if self._fields and kind == OBJECT else (),
        )
        if field.name:
            self._was_named = True
            return field
        # Skipping it would delete a field whose name is only being typed anew.
        if self._was_named or self._shown.name or field.description or field.choices or field.fields:
            raise InputError("Give each field a name.")
        return None

    def _type_changed(self, _: str) -> None:
        self._show_parts()
        self.changed()

    def _show_parts(self) -> None:
        kind = self._type.value.removeprefix(_LIST)
        self._choices_field.visible, self._nested.visible = kind == CHOICE, kind == OBJECT
        if kind == OBJECT and self._fields is None:
            with self._nested:
                self._fields = _FieldRows(self._label)
            self._fields.show(self._shown.fields)


class SchemaInput(Input):
    """Any JSON Schema. The JSON view also takes text, such as the name of a class.

    `holder` gives the type of the channel that it describes. The rows of a list's are its items' fields.
    """

    def __init__(self, label: str, holder: Callable[[], str] = lambda: OBJECT) -> None:
        super().__init__()
        self._holder, self._type = holder, holder()
        self._schema: Json = None  # what the rows were made from
        self._prefers_json = False
        with self.classes("s-schema s-stack s-tight"):
            self._as_json = Switch("JSON", on_change=self._switched).classes("s-schema-view s-small")
            self._flip = self._as_json.default_slot.children[0]
            self._flip.props["aria-label"] = f"{label} as JSON"
            self._rows = _FieldRows(label)
            self._json = TextInput(label, VALUE, placeholder='{"type": "object"}', lines=3, mono=True)
            self._note = Text("", "s-muted s-small s-wrap", aria_live="polite")

    def show(self, value: Json) -> None:
        self._schema, self._type = value, self._holder()
        fields = self._fields_of(value)
        self._as_json.value = self._json.visible = self._prefers_json or fields is None
        self._rows.visible = not self._json.visible
        self._rows.show(fields if self._rows.visible else None)
        self._json.show(value if self._json.visible else None)
        hidden = read_field(value).hidden if self._rows.visible else []
        self._say(f"Also in the JSON: {', '.join(hidden)}" if hidden else "")

    def read(self) -> Json:
        if self._json.visible:
            return self._json.read()
        return with_fields(self._schema, self._rows.fields(), self._is_table(self._schema))

    def refresh(self) -> None:
        if self._holder() != self._type:
            with suppress(InputError):  # or what was typed would be lost
                self.show(self.read())

    def _is_table(self, schema: Json) -> bool:
        return self._type == "list" or (self._type == ANY and read_field(schema).is_list)

    def _fields_of(self, schema: Json) -> tuple[SchemaField, ...] | None:
        return fields_of(schema, self._is_table(schema)) if self._type in (OBJECT, ANY, "list") else None

    def changed(self, *, done: bool = True) -> None:
        if self._json.visible:
            self._say("")
        super().changed(done=done)

    def _switched(self, as_json: bool) -> None:
        try:
            value = self.read()
            if not as_json and self._fields_of(value) is None:
                raise InputError(_NOT_FIELDS)
        except InputError as error:  # The view stays, or what was typed would be lost.
            self._as_json.value = not as_json
            # The browser has flipped the box, and would see no change in a value that is as it was.
            self.client.run_javascript(f"getHtmlElement({self._flip.id}).checked = {int(not as_json)}")
            self._say(str(error))
        else:
            self._prefers_json = as_json
            self.show(value)
        super().changed()  # The browser keeps a flipped switch as an edit until it hears of a save.

    def _say(self, note: str) -> None:
        self._note.text, self._note.visible = note, bool(note)
