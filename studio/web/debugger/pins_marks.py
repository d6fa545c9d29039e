"""Where pins show: on the cards, above the canvas, in the inspector, and in a list of them all."""

from __future__ import annotations

from functools import partial
from itertools import islice

from nicegui import ui

from studio.engine.pins import Address
from studio.service.pins.outputs import why_no_pin
from studio.service.pins.sheet import NodePin
from studio.web.debugger.pins import PinBoard, name_of
from studio.web.debugger.tree import preview
from studio.web.editor.page import Editor
from studio.web.figures import counted
from studio.web.kit import Button, Dialog, IconButton, Text, empty_state, icon, row, stack
from studio.web.kit.parts import Tone
from studio.web.values import as_text

_MOST_NAMED = 4


def _standing(pin: NodePin) -> tuple[Tone, str]:
    if pin.unused:
        return "plain", f"Not used. {as_text(pin.unused, 200)}"
    if pin.misfit:
        return "danger", f"It no longer fits, so a run fails here. {as_text(pin.misfit, 300)}"
    if pin.changed:
        *first, last = pin.changed
        parts = f"{', '.join(first)} and {last}" if first else last
        verb = "have" if first or last == "settings" else "has"
        return "warning", f"The node's {parts} {verb} changed since. Runs still use the pin."
    return "accent", "Runs from the editor skip this node."


def _gist(pin: NodePin) -> str:
    values = (f"{as_text(name, 60)}: {preview(value)}" for name, value in pin.output.updates.items())
    return " · ".join(islice(values, _MOST_NAMED)) or "It writes nothing."


async def _confirm_unpinning(pins: list[NodePin]) -> bool:
    dialog = Dialog(f"Unpin {counted(len(pins), 'node')}?")
    with dialog.body:
        Text(as_text(", ".join(name_of(pin.addresses[0]) for pin in pins), 600), "s-strong s-wrap")
        Text("This cannot be undone. An output that you wrote or edited is lost.", "s-wrap")
    with dialog.actions:
        Button("Cancel", dialog.close)
        Button("Unpin them" if pins[1:] else "Unpin it", lambda: dialog.submit(True), look="danger")
    return bool(await dialog)


class PinMarks:
    def __init__(self, editor: Editor, board: PinBoard) -> None:
        self._editor, self._canvas, self._board = editor, editor.canvas, board
        self._drawn: object = None
        with editor.notice.parent_slot or editor.notice:
            self._banner = row("s-banner s-pins-notice", role="status", aria_label="Pins")
        self._banner.move(target_index=list(editor.notice.parent_slot or ()).index(editor.notice) + 2)
        with editor.side.parent_slot or editor.side:
            self._strip = stack("s-pin-strip", role="group", aria_label="Pinned output")
        self._strip.move(target_index=1)
        self._banner.visible = self._strip.visible = False
        board.changes.add(lambda _: self._draw())
        editor.on_navigate(lambda _: self._draw())
        editor.on_select(lambda _: self._draw_strip())

    @property
    def selected(self) -> Address | None:
        """The one node that is selected, if it can be pinned."""
        names, nodes = self._canvas.selection.nodes, self._canvas.graph.nodes
        if len(names) != 1 or not self._board.is_usable or why_no_pin(names[0], nodes.get(names[0])):
            return None
        return *self._canvas.path, names[0]

    def _draw(self) -> None:
        pins, here = self._board.sheet.in_use, self._canvas.path
        marks: dict[str, tuple[str, str]] = {}
        for pin in pins:
            tone, text = _standing(pin)
            for at in pin.addresses:
                if at[:-1] == here:
                    marks[at[-1]] = (
                        {"danger": "unfit", "warning": "changed"}.get(tone, "fresh"),
                        f"Pinned. {text}",
                    )
                elif at[: len(here)] == here and len(at) > len(here):
                    marks.setdefault(at[len(here)], ("within", "A node in this subgraph is pinned."))
        self._canvas.set_pins(marks)
        self._draw_banner(pins)
        self._draw_strip()

    def _draw_banner(self, pins: list[NodePin]) -> None:
        self._banner.visible = bool(pins)
        names = [name_of(pin.addresses[0]) for pin in pins[:_MOST_NAMED]]
        more = f" and {len(pins) - len(names):,} more" if len(pins) > len(names) else ""
        text = f"Runs from here skip {counted(len(pins), 'pinned node')}: {', '.join(names)}{more}."
        tone = "accent"
        if changed := sum(bool(pin.changed) and not pin.misfit for pin in pins):
            tone, text = "warning", f"{text} {changed:,} {'has' if changed == 1 else 'have'} changed since."
        if unfit := sum(bool(pin.misfit) for pin in pins):
            tone, text = (
                "danger",
                f"{text} {counted(unfit, 'pin')} no longer {'fits' if unfit == 1 else 'fit'}.",
            )
        self._banner.props["data-tone"] = tone
        if text != self._banner.props.get("data-text"):
            self._banner.props["data-text"] = text
            with self._banner.clear():
                icon("push_pin")
                Text(text, "s-grow s-wrap")
                Button("Show pins", self.open_list).classes("s-small")

    def _draw_strip(self) -> None:
        address = self.selected
        pin = self._board.sheet.at(address) if address else None
        if (address, pin) == self._drawn:
            return
        self._drawn, self._strip.visible = (address, pin), pin is not None
        with self._strip.clear():
            if address is not None and pin is not None:
                self._strip.props["data-tone"], text = _standing(pin)
                with row():
                    icon("push_pin")
                    Text("Pinned", "s-strong s-grow")
                    Button("Edit", partial(self._board.edit, address)).classes("s-small")
                    Button("Unpin", partial(self._board.unpin, [pin])).classes("s-small")
                Text(text, "s-small s-wrap")

    def open_list(self) -> None:
        board, dialog = self._board, Dialog("Pinned outputs", width=560)

        async def unpin_all(pins: list[NodePin]) -> None:
            if await _confirm_unpinning(pins):
                await board.unpin(pins)
                dialog.close()

        def draw(_: object = None) -> None:
            if dialog.is_deleted:
                return leave()
            pins = list(board.sheet.pins)
            with dialog.body.clear():
                for pin in pins:
                    self._line(pin)
                if not pins:
                    hint = "Pin a node's output from a run, and later runs from the editor skip that node."
                    empty_state("push_pin", "Nothing is pinned", hint)
            with dialog.actions.clear():
                if pins:
                    Button("Unpin all", partial(unpin_all, pins), look="danger")
                Button("Close", dialog.close)
            return None

        leave = board.changes.add(draw)
        draw()
        dialog.open()

    def _line(self, pin: NodePin) -> ui.element:
        (tone, text), name = _standing(pin), name_of(pin.addresses[0])
        with row("s-pin-line", role="group", aria_label=name, data_tone=tone) as line:
            icon("push_pin")
            with stack("s-grow"):
                Text(", ".join(map(name_of, pin.addresses[:_MOST_NAMED])), "s-strong s-clip")
                Text(_gist(pin), "s-tree-value s-muted s-clip")
                if tone != "accent":
                    Text(text, "s-small s-wrap s-pin-standing")
            if not pin.unused:
                IconButton(f"Edit the pin of {name}", "edit", partial(self._board.edit, pin.addresses[0]))
            Button("Unpin", partial(self._board.unpin, [pin])).classes("s-small")
        return line
