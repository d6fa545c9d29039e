"""The dialog that edits a run's state: that of the whole run, of one subgraph call or of one map item."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from studio.engine.progress import Progress
from studio.engine.records import Path
from studio.errors import Conflict
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.runtime.bundle import Bundle
from studio.runtime.editing import own_values, parts_of
from studio.web.approvals.change_notice import ChangeNotice
from studio.web.debugger.state_form import StateForm
from studio.web.diff import changes_between
from studio.web.figures import place
from studio.web.kit import Choice, Field, Text, stack
from studio.web.values import ValueFields, as_text

_MOST_FIELDS, _MOST_PARTS = 100, 50
_NOT_SAVED = "Nothing was saved. Look at what has changed first."


class Part(NamedTuple):
    path: Path
    values: Mapping[str, Json]
    channels: Mapping[str, Channel]


def name_of(path: Path) -> str:
    return as_text(place(path, "").removesuffix(" › "), 200)


def parts_near(progress: Progress, bundle: Bundle, near: Path) -> list[Part]:
    """The editable parts of a run, outermost first. A large map gives its first items and that `near`."""
    return [
        Part(path, own_values(progress, scope), bundle.graph_at(path).state)
        for index, (path, scope) in enumerate(sorted(parts_of(progress).items()))
        if index < _MOST_PARTS or near[: len(path)] == path
    ]


class EditForm(StateForm):
    """Edits one part of a run's state at a time.

    It opens on the innermost part that holds `near`. `use` gets the edits, and their part as it was shown.
    For a state that others can change, `reread` gives the parts near a path as they now stand.
    """

    def __init__(
        self,
        title: str,
        about: str,
        yes: str,
        parts: Sequence[Part],
        near: Path,
        use: Callable[[Mapping[str, Json], Part], Awaitable[object]],
        reread: Callable[[Path], Sequence[Part]] | None = None,
    ) -> None:
        super().__init__(title, yes, self._save)
        self._use_in, self._reread, self._notice = use, reread, ChangeNotice(self)
        first = max(index for index, part in enumerate(parts) if near[: len(part.path)] == part.path)
        with self.body:
            Text(about, "s-muted")
            if len(parts) > 1:
                names = {
                    str(index): name_of(part.path) or "The whole run" for index, part in enumerate(parts)
                }
                with Field("State of"):
                    Choice("State of", names, str(first), lambda index: self._show(parts[int(index)]))
            self._values = stack()
        self._show(parts[first])

    def _show(self, part: Part) -> None:
        self.extra = None
        self._notice.hide()
        with self._values.clear():
            self._fields = ValueFields(part.channels, on_enter=self.send)
            self._fill(part)
            if part.path and isinstance(part.path[-1], int):
                Text("An item shares all other channels with the graph around its map.", "s-muted s-small")
            elif not part.channels or len(part.values) > _MOST_FIELDS:
                self.add_extra("Other values")

    def _fill(self, part: Part) -> None:
        self._part = part
        self._fields.show(dict(islice(part.values.items(), _MOST_FIELDS)))
        self.fields = self._fields.fields

    async def _save(self, updates: Mapping[str, Json]) -> None:
        """Save the edited values only. One that has changed elsewhere is shown, and not overwritten."""
        seen = self._part
        if self._notice.is_unread:
            raise Conflict(_NOT_SAVED)
        try:
            await self._use_in(updates, seen)
        except Conflict:
            parts = await asyncio.to_thread(self._reread, seen.path) if self._reread else ()
            now = next((part for part in parts if part.path == seen.path), seen)
            if all(same(seen.values.get(name), now.values.get(name)) for name in updates):
                raise  # for another reason, such as that the run has gone on
            await self._show_changes(seen, now)
            raise Conflict(_NOT_SAVED) from None

    async def _show_changes(self, seen: Part, now: Part) -> None:
        changes = await asyncio.to_thread(changes_between, seen.values, now.values)
        if not self.is_deleted and self._part is seen:
            self._fill(now)
            self._notice.show_changes("The state was changed elsewhere.", changes, self.problem.hide)
