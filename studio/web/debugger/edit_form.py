"""The dialog that edits a run's state: that of the whole run, of one subgraph call or of one map item."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from studio.engine.gates import address
from studio.engine.progress import Progress
from studio.engine.records import Path
from studio.graph.channels import Channel
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.editing import own_values, parts_of
from studio.web.debugger.state_form import StateForm
from studio.web.figures import place
from studio.web.kit import Choice, Field, Text, stack
from studio.web.values import as_text

_MOST_FIELDS, _MOST_PARTS = 100, 50


class Part(NamedTuple):
    path: Path
    values: Mapping[str, Json]
    channels: Mapping[str, Channel]


def name_of(path: Path) -> str:
    return as_text(place(path, "").removesuffix(" › "), 200)


def parts_near(progress: Progress, bundle: Bundle, near: Path) -> list[Part]:
    """What can be edited, outermost first. Of a large map that is the first items, and the one `near`."""
    return [
        Part(
            path, own_values(progress, scope), bundle.graphs[bundle.place(address(path, "")[:-1]) or 0].state
        )
        for index, (path, scope) in enumerate(sorted(parts_of(progress).items()))
        if index < _MOST_PARTS or near[: len(path)] == path
    ]


class EditForm(StateForm):
    """Opens on the innermost part that holds `near`. `use` gets the edits, and the path of their part."""

    def __init__(
        self,
        title: str,
        about: str,
        yes: str,
        parts: Sequence[Part],
        near: Path,
        use: Callable[[Mapping[str, Json], Path], Awaitable[object]],
    ) -> None:
        super().__init__(title, yes, lambda updates: use(updates, self._path))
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
        self._path, self.fields, self.loose = part.path, [], None
        with self._values.clear():
            for name, value in islice(part.values.items(), _MOST_FIELDS):
                self.add(name, value, part.channels.get(name))
            if part.path and isinstance(part.path[-1], int):
                Text("An item shares all other channels with the graph around its map.", "s-muted s-small")
            elif not part.channels or len(part.values) > _MOST_FIELDS:
                self.add_loose("Other values")
