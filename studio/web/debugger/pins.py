"""One tab's pins: those that it shows are those that its runs use."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from weakref import WeakValueDictionary

from nicegui import background_tasks, ui

from studio.engine.pins import Address, NodeOutput
from studio.errors import Conflict, InputError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime.alone import graph_with
from studio.service.pins.outputs import output_at, why_no_pin
from studio.service.pins.sheet import Home, NodePin, Sheet
from studio.service.subscribers import Subscribers
from studio.service.traces import LiveTrace
from studio.web.debugger.pins_form import PinForm
from studio.web.editor.page import Editor
from studio.web.kit import Button, toast
from studio.web.live import outage_allowed
from studio.web.values import as_text

_boards: WeakValueDictionary[str, PinBoard] = WeakValueDictionary()


def pin_button(address: Address, run: LiveTrace, step: int) -> Button | None:
    """A button that pins what a step of a run or a try gave, as the output of this page's node at `address`.

    A page that cannot pin, or a node that cannot be pinned, gets no button.
    """
    if (board := _boards.get(ui.context.client.id)) is None or not board.is_usable:
        return None
    entry = run.trace.steps[step]
    bundle, name = run.bundles[entry.version], address[-1]
    if why_no_pin(name, bundle.graphs[bundle.place(entry.lane.address) or 0].nodes.get(name)):
        return None

    async def pin() -> None:
        ran = await asyncio.to_thread(lambda: graph_with(bundle.nested(), (*entry.lane.address, name)))
        await board.pin_step(address, run.thread_id, step, ran)

    button = Button("Pin output", pin, "push_pin")
    button.props["title"] = "Have runs from the editor skip this node, and use this output"
    return button


def name_of(address: Address) -> str:
    return as_text(" / ".join(address), 120)


class PinBoard:
    """Without `is_usable`, as under `studio serve`, it has no pins and can make none."""

    def __init__(self, editor: Editor, is_usable: bool) -> None:
        self._editor, self._studio, self._client = editor, editor.studio, ui.context.client
        self.is_usable = is_usable
        self.sheet = Sheet()
        self.changes: Subscribers[None] = Subscribers()
        self._loading = asyncio.Lock()
        _boards[self._client.id] = self
        if is_usable:
            self._client.on_delete(self._studio.pins.changes.add(lambda _: self._load_soon()))
            self._client.on_delete(self._studio.watcher.subscribers.add(lambda _: self._graph_changed()))
            editor.on_change(self._graph_changed)

    async def load(self) -> None:
        if self.is_usable:
            async with self._loading:
                before, self.sheet = self.sheet, await self._studio.pins.sheet(self._root())
            if self.sheet != before and not self._client.is_deleted:
                with self._client:
                    self.changes.tell(None)

    async def for_a_run(self) -> list[Json] | None:
        """The pins that are shown. Raises if another tab or server has changed them just now."""
        seen = self.sheet
        await self._studio.flush()
        await self.load()
        if not self.sheet.has_pins_of(seen):
            raise Conflict("The pins have just been changed elsewhere. Look at them, then try again.")
        return self.sheet.for_a_run()

    async def pin_step(self, address: Address, thread_id: str, step: int, ran: Graph) -> None:
        """An output that cannot be pinned as it is opens in the form, with the reason."""
        home = await self._home(address)
        output = await asyncio.to_thread(output_at, self._studio.database, thread_id, step, ran, address[-1])
        try:
            await self._pin(address, ran, output)
        except InputError as error:
            form = await self._form(address, home, output, ran)
            form.problem.show(as_text(str(error)), "danger")

    async def edit(self, address: Address) -> None:
        """Open the form on the node's pin, or on a new one."""
        home, pin = await self._home(address), self.sheet.at(address)
        form = await self._form(address, home, pin.output if pin else None, None)
        if pin is not None and pin.misfit:
            form.problem.show(as_text(pin.misfit), "danger")

    async def unpin(self, pins: Sequence[NodePin]) -> None:
        await self._studio.pins.unpin([pin.id for pin in pins])
        await self.load()

    async def _form(
        self, address: Address, home: Home, output: NodeOutput | None, ran: Graph | None
    ) -> PinForm:
        seen = self.sheet.at(address)

        async def save(edited: NodeOutput) -> None:
            nonlocal seen
            await self.load()
            earlier, seen = seen, self.sheet.at(address)
            if seen is not None and seen.id != (earlier and earlier.id):
                raise Conflict(
                    "This node was pinned elsewhere meanwhile. Press Pin again to replace that pin."
                )
            await self._pin(address, ran, edited)

        graph = await self._studio.runs.with_schemas(home.graph)
        form = PinForm(
            name_of(address),
            graph,
            address[-1],
            output,
            save,
            ("pin", home.path, json.dumps([*home.inline, address[-1]])),
        )
        form.open()
        return form

    async def _pin(self, address: Address, ran: Graph | None, output: NodeOutput) -> None:
        await self._studio.pins.pin(await self._home(address), address[-1], output, ran)
        await self.load()
        toast(f"Pinned. Runs from the editor now skip “{name_of(address)}”.", "ok")

    async def _home(self, address: Address) -> Home:
        """The graph that has the node now, with all that was typed."""
        await self._studio.flush()
        home = self._root()
        for name in address[:-1]:
            if name not in home.graph.nodes:
                raise InputError(f'The graph has no subgraph "{name}" now.')
            home = await asyncio.to_thread(home.inner, name, self._studio.folder)
        if refusal := why_no_pin(address[-1], home.graph.nodes.get(address[-1])):
            raise InputError(refusal)
        return home

    def _root(self) -> Home:
        return Home.of(self._editor.path, self._editor.graph, self._studio.folder)

    def _graph_changed(self) -> None:
        if self.sheet.project_has_pins:
            self._load_soon()

    def _load_soon(self) -> None:
        async def load() -> None:
            with outage_allowed():
                await self.load()

        background_tasks.create_lazy(load(), name=f"pins {self._client.id}")
