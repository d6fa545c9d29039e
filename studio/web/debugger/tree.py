"""Values of any size as a tree. Only what is opened is drawn, and that a page at a time."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import islice

from nicegui import ui

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.store.codec import plain
from studio.web.figures import counted
from studio.web.files.chip import file_chip
from studio.web.kit import Text, code_block, icon, tag
from studio.web.lists import Pager
from studio.web.values import as_text

_ENTRIES, _CHARACTERS, _PREVIEW = 50, 5000, 160
_UNSET = object()


def preview(value: Json) -> str:
    return " ".join(as_text(value, _PREVIEW).split()) or '""'


def _size(value: Json) -> str:
    """A value's size, such as "3 items"; empty if the preview shows all of it."""
    if isinstance(value, str):
        return counted(len(value), "character") if len(value) > 40 or "\n" in value else ""
    if isinstance(value, list | dict) and value:
        return counted(len(value), "item" if isinstance(value, list) else "key")
    return ""


class ValueTree(ui.element):
    """What is inside one value: its entries, or its text."""

    def __init__(self) -> None:
        super().__init__()
        self._value: Json = _UNSET
        self._marked: Collection[str] = ()
        self._branches: dict[str, _Branch | _FileLeaf] = {}
        self._pager: Pager | None = None
        with self.classes("s-tree"):
            self._block = code_block("")
            self._chip, self._entries = tag("div"), tag("div")

    def show(self, value: Json, marked: Collection[str] = ()) -> None:
        """Show a value, highlighting the entries named in `marked`."""
        if is_file(value) and value == self._value:
            return
        if value is not self._value or marked != self._marked:
            self._value, self._marked = value, marked
            self._fill()

    def _fill(self) -> None:
        if self._chip.default_slot.children:
            self._chip.clear()
        if is_file(value := self._value):
            with self._chip:
                file_chip(value, thumbnail=True)
            value = ""
        has_entries = isinstance(value, list | Mapping) and bool(value)
        whole = value if has_entries or isinstance(value, str) else as_text(value)
        size = _ENTRIES if has_entries else _CHARACTERS
        if self._pager is None and len(whole) > size:
            with self:
                self._pager = Pager(size, self._fill)
        start = 0
        if self._pager is not None:
            self._pager.size = size
            start = self._pager.fit(len(whole))
        self._block.visible = not (has_entries or is_file(self._value))
        self._block.text = "" if has_entries else plain(whole[start : start + size])
        if isinstance(value, list):
            entries = {str(index): item for index, item in enumerate(value[start : start + size], start)}
        else:
            entries = dict(islice(value.items(), start, start + size)) if has_entries else {}
        for name in self._branches.keys() - entries.keys():
            self._branches.pop(name).delete()
        for name, item in entries.items():
            kind, old = _FileLeaf if is_file(item) else _Branch, self._branches.get(name)
            if not isinstance(old, kind):
                with self._entries:
                    self._branches[name] = kind(name)
                if old is not None:
                    self._branches[name].move(target_index=list(self._entries).index(old))
                    old.delete()
            self._branches[name].show(item, name in self._marked)


class _FileLeaf(ui.element):
    """Unlike a branch it is no button, since it holds one."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._file: Json = None
        self.classes("s-row s-tree-line").props["data-key"] = as_text(name, 200)
        with self:
            icon("chevron_right")
            Text(as_text(name, 200), "s-tree-name s-clip", tag="span")
            self._chip = tag("div", "s-files")

    def show(self, file: Json, is_marked: bool) -> None:
        if file != self._file:
            self._file = file
            with self._chip.clear():
                file_chip(file)
        if is_marked != bool(self.props.get("data-changed")):
            self.props["data-changed"] = is_marked or None


class _Branch(ui.element):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._value: Json = _UNSET
        self._contents: ValueTree | None = None
        self._drawn: tuple[object, ...] = ()
        self._is_marked = False
        with (
            self,
            tag("button", "s-row s-tree-line", type="button", data_key=as_text(name, 200)) as self._line,
        ):
            icon("chevron_right")
            Text(as_text(name, 200), "s-tree-name s-clip", tag="span")
            self._preview = Text("", "s-tree-value s-grow s-clip", tag="span")
            self._size = Text("", "s-muted s-small", tag="span")
        self._line.on("click", self._toggle, args=[])

    def show(self, value: Json, is_marked: bool) -> None:
        if value is not self._value:
            self._value, self._preview.text, self._size.text = value, preview(value), _size(value)
        self._is_marked = is_marked
        self._update_row()

    def _toggle(self) -> None:
        if self._contents is not None:
            self._contents.delete()
            self._contents = None
        elif self._size.text:
            with self:
                self._contents = ValueTree()
        self._update_row()

    def _update_row(self) -> None:
        if self._contents is not None:
            self._contents.show(self._value)
        is_open = True if self._contents is not None else False if self._size.text else None
        if (drawn := (is_open, self._is_marked)) != self._drawn:
            self._drawn = drawn
            self._line.props.update({"aria-expanded": is_open, "data-changed": self._is_marked or None})
