"""A long text in a large dialog. A template is shown beside its preview."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from nicegui import background_tasks

from studio.errors import StudioError
from studio.service.previews import Seen, preview
from studio.web.editor.context import EditorContext, FormPlace, PartRef
from studio.web.editor.form import form
from studio.web.forms.control import Control
from studio.web.forms.fields import label_of
from studio.web.forms.inputs import TextInput, Words, refresh_all
from studio.web.kit import Button, Dialog, IconButton, Text, row, stack, tag
from studio.web.values import MOST_SHOWN, as_text

SeenBy = Callable[[str], Awaitable[Seen | None]]
"""Gives what a node of the shown graph saw in the open run, or `None` if no run is open."""

_MOST_OFFERED = 30
_PLAIN = "Plain text, which the model gets first in every call. For channels, use a node's context."
# Through the browser's own editing, so that its Undo takes the name back out.
_INSERT = """(event) => {
  event.target.closest(".s-large").querySelector("textarea").focus();
  document.execCommand("insertText", false, %s);
}"""


def offer_large_editor(
    control: Control, context: EditorContext, part_ref: PartRef, key: str, seen_by: SeenBy | None = None
) -> None:
    """Add the button that opens a setting's large editor. Only a template has a `seen_by`."""

    async def show() -> None:
        await context.studio.drafts.flush()
        _LargeEditor(context, part_ref, key, seen_by).open()

    if context.is_editable:
        with control.field.head:
            label = f"Open the {label_of(key).lower()} in a large editor"
            IconButton(label, "open_in_full", show).classes("s-small")


class _LargeInput(TextInput):
    def __init__(self, label: str, words: Words | None, on_text: Callable[[str], object]) -> None:
        super().__init__(label, words=words, mode="template", lines=12)
        self._on_text = on_text

    def show(self, value: str | None) -> None:
        super().show(value)
        self._on_text(value or "")

    def changed(self, *, done: bool = True) -> None:
        self._on_text(self.read() or "")
        super().changed(done=done)


class _LargeEditor(Dialog):
    def __init__(self, context: EditorContext, part_ref: PartRef, key: str, seen_by: SeenBy | None) -> None:
        label = label_of(key)
        super().__init__(f"{label} of {as_text(part_ref.name, 80)}", width=1180 if seen_by else 780)
        self._context, self._part_ref, self._seen_by = context, part_ref, seen_by
        self._template = ""
        self._readable = context.completions(part_ref).readable if seen_by else None
        self.props["no-backdrop-dismiss"] = True  # A selection may end outside.
        with self.body.classes("s-large"):
            with FormPlace(context, lambda: (part_ref.section, part_ref.name)), form(context):
                make = partial(_LargeInput, words=self._readable, on_text=self._follow_text)
                binding = context.bind(part_ref, key)
                binding = replace(binding, problems=tuple)  # The preview shows them.
                control = Control(binding, label, make, "" if seen_by else _PLAIN)
                if self._readable:
                    _insert_buttons(self._readable)
            if seen_by:
                with stack("s-preview"):
                    with row("s-field-head"):
                        Text("Preview", "s-label")
                        self._source = Text("", "s-muted s-small s-grow s-wrap")
                    with tag("div", "s-preview-sheet", role="region", aria_label="Preview", tabindex="0"):
                        self._trouble = Text("", "s-remarks s-small s-wrap", role="status")
                        self._filled = Text("", "s-wrap")
        with self.actions:
            Text("Changes apply as you type.", "s-muted s-small s-grow")
            Button("Done", self.close, look="primary")
        self.on("show", control.focus, args=[])
        self._leave = context.document.subscribe(lambda _: self._follow_graph()) if context.document else None
        self._follow_text(self._template)

    def _follow_graph(self) -> None:
        if not self.is_deleted:
            with self.client:
                refresh_all(self.body)
                self._follow_text(self._template)

    def _follow_text(self, text: str) -> None:
        self._template = text
        if self._seen_by:
            background_tasks.create_lazy(
                self._fill(self._seen_by), name=f"preview {self.client.id} {self.id}"
            )

    async def _fill(self, seen_by: SeenBy) -> None:
        try:
            seen = await seen_by(self._part_ref.name) or Seen(None, "No run is open.")
        except StudioError:
            seen = Seen(None, "The run cannot be read.")
        readable = list(self._readable() if self._readable else ())
        found = await asyncio.to_thread(preview, self._template, self._context.graph, readable, seen.state)
        if self.is_deleted:
            return
        self._source.text = (
            seen.when if seen.state is not None else f"With the channels' defaults. {seen.when}"
        )
        is_filled = found.kind == "filled"
        self._trouble.text = "" if is_filled else as_text(found.text)
        self._trouble.props["data-tone"] = "danger" if found.kind == "error" else "plain"
        # A template is broken during most keystrokes within braces, so the last good text stays, faded.
        self._filled.props["data-stale"] = not is_filled
        if is_filled:
            cut = f"\n\nOnly the first {MOST_SHOWN:,} characters are shown." * (len(found.text) > MOST_SHOWN)
            self._filled.text = as_text(found.text) + cut

    def _handle_delete(self) -> None:
        if self._leave:
            self._leave()
        super()._handle_delete()


def _insert_buttons(readable: Words) -> None:
    if names := [name for name in readable() if name.isidentifier() and name != "env"][:_MOST_OFFERED]:
        with row("s-inserts", role="group", aria_label="Insert a channel"):
            Text("Insert", "s-muted s-small")
            for name in names:
                button = Button(name).classes("s-small s-mono")
                button.on("click", js_handler=_INSERT % json.dumps(f"{{{{ {name} }}}}"))
