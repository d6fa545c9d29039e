"""A project's pins: setting and removing them, and keeping them with their nodes as graphs are edited."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from time import time
from uuid import uuid4

from studio.engine.pins import NodeOutput
from studio.errors import InputError, StoreError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.service.pins.basis import basis_of
from studio.service.pins.following import Edit
from studio.service.pins.outputs import misfit, secret_in, why_no_pin
from studio.service.pins.sheet import Home, Sheet
from studio.service.subscribers import Subscribers
from studio.service.workspace.document import Document
from studio.service.workspace.documents import Documents
from studio.store import pins, rows
from studio.store.database import Database


class Pins:
    """`with_schemas` gives a graph the JSON Schemas of its channels' classes."""

    def __init__(
        self,
        database: Database,
        documents: Documents,
        with_schemas: Callable[[Graph], Awaitable[Graph]],
        is_unattended: bool,
    ) -> None:
        self._database, self._with_schemas = database, with_schemas
        self._project, self._is_unattended = pins.project_of(database), is_unattended
        self.changes: Subscribers[None] = Subscribers()
        self._edits: deque[tuple[Document, Edit]] = deque()  # that the pins have yet to follow
        self._following: asyncio.Task[None] | None = None
        self._lock = asyncio.Lock()
        documents.edited.add(self._edited)
        documents.moved.add(self.changes.tell)

    async def sheet(self, root: Home) -> Sheet:
        await self._catch_up()
        return await asyncio.to_thread(lambda: Sheet.of(root, self._database.folder, self._stored()))

    async def pin(self, home: Home, node: str, output: NodeOutput, ran: Graph | None = None) -> None:
        """Pin an output, in the place of any other. `ran` is the version of the graph that gave it."""
        if refusal := why_no_pin(node, home.graph.nodes.get(node)):
            raise InputError(refusal)
        described = await self._with_schemas(home.graph)
        await self._catch_up()
        await asyncio.to_thread(self._pin, home, described, node, output, ran)
        self.changes.tell(None)

    async def unpin(self, ids: Sequence[str]) -> None:
        """By id, so that what another tab has pinned meanwhile stays."""

        def remove() -> None:
            with self._database.write() as connection:
                pins.remove(connection, ids)

        await asyncio.to_thread(remove)
        self.changes.tell(None)

    async def of_thread(self, thread_id: str) -> list[Json] | None:
        """Those that a thread has, for a page of the editor that has it go on without showing its graph."""

        def read() -> list[Json] | None:
            with self._database.read() as connection:
                return None if self._is_unattended else rows.require(connection, thread_id).pins

        return await asyncio.to_thread(read)

    async def flush(self) -> None:
        try:
            await self._catch_up()
        except StoreError as error:
            logging.getLogger("studio").warning("Pins have yet to follow an edit of their graph. %s", error)

    def _pin(self, home: Home, described: Graph, node: str, output: NodeOutput, ran: Graph | None) -> None:
        if name := secret_in(home.graph, output):
            raise InputError(
                f"This output holds the value of {name}, and a pin stores no secret. Take it out."
            )
        if fault := misfit(described, output):
            raise InputError(fault)
        source = home.graph if ran is None else ran.model_copy(update={"fence": home.graph.fence})
        basis = basis_of(source, node, home.script)
        row = pins.NodePinRow(
            id=uuid4().hex,
            project=self._project,
            graph=home.path,
            node=[*home.inline, node],
            gone=None,
            saved=time(),
            basis=basis,
            output=vars(output),
        )
        with self._database.write() as connection:
            pins.add(connection, row)

    def _stored(self) -> Sequence[pins.NodePinRow]:
        with self._database.read() as connection:
            return pins.of_project(connection, self._project)

    def _edited(self, news: tuple[Document, Graph]) -> None:
        document, before = news
        if document.untrash is None and (edit := Edit(before, document.graph)).changes_names:
            self._edits.append((document, edit))
            if self._following is None or self._following.done():
                self._following = asyncio.create_task(self.flush())

    async def _catch_up(self) -> None:
        await asyncio.shield(self._follow_all())  # or a tab that closes could have an edit followed twice

    async def _follow_all(self) -> None:
        async with self._lock:
            while self._edits:
                document, edit = self._edits[0]
                has_pins = await asyncio.to_thread(self._follow, document.path, edit)
                self._edits.popleft()
                if has_pins:
                    self.changes.tell(None)

    def _follow(self, path: str, edit: Edit) -> bool:
        if not any(row.graph == path for row in self._stored()):
            return False
        with self._database.write() as connection:
            stored = pins.of_project(connection, self._project, lock=True)
            edit.follow(connection, [row for row in stored if row.graph == path])
        return True
