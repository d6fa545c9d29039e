"""A channel's entry in the inspector."""

from __future__ import annotations

from functools import partial

from studio.graph import edits
from studio.graph.channels import Channel
from studio.graph.kinds import caption
from studio.web.editor.form import QuickActions, setting
from studio.web.editor.part_list import Entry
from studio.web.forms.control import Control
from studio.web.forms.inputs import SwitchInput, TextInput
from studio.web.forms.schema import SchemaInput
from studio.web.forms.text_formats import STRING, VALUE, TextFormat
from studio.web.kit import row
from studio.web.kit.buttons import Action

_FILES = {"items": {"format": "file"}}


class ChannelEntry(Entry):
    section, noun = "state", "channel"
    empty = (
        "data_object",
        "The state is open",
        "Nodes may write any name. Declare channels to get types, defaults, checks and an input form.",
    )
    _keep: Control | None = None

    @staticmethod
    def addition(name: str) -> edits.Edit:
        return edits.SetChannel(name)

    def removal(self) -> edits.Edit:
        return edits.RemoveChannel(self.part_ref.name)

    def summary(self) -> str:
        channel = self.context.graph.state[self.part_ref.name]
        is_output = self.context.graph.output == self.part_ref.name
        parts = (
            "list of files" if channel.holds_files else channel.type,
            channel.schema_ is not None and not channel.holds_files and "schema",
            caption(channel.reducer),
            channel.required and "required",
            is_output and "output",
        )
        return " · ".join(part for part in parts if part)

    def build(self) -> None:
        context, part_ref = self.context, self.part_ref
        with row("s-columns"):
            setting(context, part_ref, Channel, "type")
            setting(context, part_ref, Channel, "reducer", hint="How a write combines.")
        files = context.bind_custom(
            lambda: getattr(context.part(part_ref), "holds_files", False) or None,
            lambda is_on: edits.SetChannel(part_ref.name, {"schema": _FILES if is_on else None}),
        )
        self._files = Control(files, "Holds files", SwitchInput)
        by_type = TextFormat(
            lambda value: self._format().write(value), lambda text: self._format().read(text)
        )
        Control(
            context.bind(part_ref, "default"),
            "Default",
            lambda label: TextInput(label, by_type, default="null", lines=1, mono=True),
            "Its value until it is written: text, or JSON.",
        )
        self._keep = setting(context, part_ref, Channel, "keep")
        for name in Channel.model_fields:
            if name not in ("type", "reducer", "default", "keep", "schema_"):
                setting(context, part_ref, Channel, name)
        self._schema = Control(
            context.bind(part_ref, "schema"),
            "Schema",
            partial(SchemaInput, holder=self._type),
            "Every write must fit it. For a list, the fields are those of each item.",
        )
        with self._schema.field:
            QuickActions(self._code_actions)
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        if self._keep:
            channel = self.context.graph.state[self.part_ref.name]
            self._keep.visible = channel.keep is not None or channel.type in ("any", "list", "messages")
            schema = channel.schema_
            self._files.visible = schema == _FILES or (channel.type == "list" and schema is None)
            self._schema.visible = schema != _FILES and (
                schema is not None or channel.type not in ("file", "messages")
            )

    def _code_actions(self) -> dict[str, Action]:
        ref = getattr(self.context.part(self.part_ref), "schema_", None)
        return {"Edit code": partial(self.edit_code, ref)} if isinstance(ref, str) else {}

    def _type(self) -> str:
        return getattr(self.context.part(self.part_ref), "type", "any")

    def _format(self) -> TextFormat:
        return STRING if self._type() == "string" else VALUE
