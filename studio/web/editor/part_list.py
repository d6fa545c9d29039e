"""A list of named parts, channels or agents, each of which opens into its form."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from studio.errors import InputError
from studio.graph import edits
from studio.web.editor.context import EditorContext, FormPlace, PartRef
from studio.web.editor.form import form, form_button, name_setting
from studio.web.forms.control import tone_of
from studio.web.forms.inputs import Refreshable
from studio.web.kit import Button, Field, Text, TextBox, empty_state, icon, row, stack, tag


class Entry(Refreshable):
    """One channel or agent in the list. Its form is made when it is first opened."""

    section: ClassVar[str]
    noun: ClassVar[str]
    empty: ClassVar[tuple[str, str, str]]  # icon, title, hint

    def __init__(self, context: EditorContext, name: str, edit_code: Callable[[str], object]) -> None:
        super().__init__()
        self.edit_code = edit_code
        self.context, self.part_ref = context, context.track(PartRef(self.section, name))
        self.is_open = False
        with self.classes("s-card s-entry"):
            with tag("button", "s-entry-head s-row", type="button", aria_expanded=False) as self._head:
                icon("chevron_right", "s-muted")
                self._name = Text(name, "s-strong s-clip", tag="span")
                self._summary = Text("", "s-muted s-small s-clip s-grow", tag="span")
            self._head.on("click", lambda: self.set_open(not self.is_open), args=[])
            self._problems = Text("", "s-entry-problems s-small s-wrap")
            self._body = FormPlace(context, lambda: (self.section, self.part_ref.name))
            self._body.classes("s-stack s-entry-body")
        self._body.visible = False
        self.refresh()

    @staticmethod
    def addition(name: str) -> edits.Edit:
        raise NotImplementedError

    def removal(self) -> edits.Edit:
        raise NotImplementedError

    def summary(self) -> str:
        raise NotImplementedError

    def build(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        self._name.text, self._summary.text = self.part_ref.name, self.summary()
        field = f"{self.section}.{self.part_ref.name}"
        problems = [each for each in self.context.problems if each.field == field]
        self._problems.text = "\n".join(each.message for each in problems)
        self._problems.props["data-tone"] = tone_of(problems)

    def scroll_into_view(self) -> None:
        self._head.run_method("scrollIntoView", {"block": "nearest"})

    def set_open(self, is_open: bool) -> None:
        self.is_open = self._body.visible = self._head.props["aria-expanded"] = is_open
        if is_open and not self._body.default_slot.children:
            with self._body, form(self.context):
                name_setting(self.context, self.part_ref, f"{self.noun.capitalize()} name")
                self.build()
                form_button(f"Delete {self.noun}", lambda: self.context.apply(self.removal()), "delete")


class PartList(Refreshable):
    def __init__(
        self, context: EditorContext, entry: type[Entry], edit_code: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._context, self._entry, self._edit_code = context, entry, edit_code
        self._entries: list[Entry] | None = None
        with self.classes("s-stack"):
            if context.is_editable:
                label = f"New {entry.noun}"
                with Field(label) as self._field, row():
                    self._box = TextBox(label, on_enter=self._add, placeholder="name").classes("s-grow")
                    Button("Add", self._add, "add").props["aria-label"] = f"Add {entry.noun}"
            self._list = stack("s-tight")
        self.refresh()

    def refresh(self) -> None:
        names = list(getattr(self._context.graph, self._entry.section))
        if self._entries is not None and names == [entry.part_ref.name for entry in self._entries]:
            return
        # Entries that stay are not built again, since one may be typed in.
        staying = {
            entry.part_ref.name: entry for entry in self._entries or () if entry.part_ref.name in names
        }
        for child in [child for child in self._list if child not in staying.values()]:
            child.delete()
        with self._list:
            self._entries = [
                staying.get(name) or self._entry(self._context, name, self._edit_code) for name in names
            ]
            if not names:
                empty_state(*self._entry.empty)
        for index, entry in enumerate(self._entries):
            if self._list.default_slot.children[index] is not entry:
                entry.move(target_index=index)

    def show(self, name: str) -> None:
        self.refresh()
        for entry in self._entries or ():
            entry.set_open(entry.part_ref.name == name)
            if entry.is_open:
                entry.scroll_into_view()

    def _add(self) -> None:
        name, noun = self._box.value.strip(), self._entry.noun
        try:
            if name in getattr(self._context.graph, self._entry.section):
                raise InputError(f'The {noun} "{name}" exists already.')
            self._context.apply(self._entry.addition(name))
        except InputError as error:
            self._field.say(str(error))
            return
        self._field.say(None)
        self._box.value = ""
        self.show(name)
