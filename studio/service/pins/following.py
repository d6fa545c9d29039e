"""What an edit of a graph does to its pins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from studio.engine.pins import NodeOutput
from studio.graph.files.to_data import settings_to_data
from studio.graph.model import Graph
from studio.graph.renaming import renames
from studio.service.pins.basis import basis_of, digest
from studio.store import pins
from studio.store.database import Connection


@dataclass
class Edit:
    before: Graph
    after: Graph

    @property
    def changes_names(self) -> bool:
        before, after = self.before, self.after
        return before.nodes.keys() != after.nodes.keys() or before.state.keys() != after.state.keys()

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return renames(self.before.nodes, self.after.nodes)

    @cached_property
    def _channels(self) -> dict[str, str]:
        return renames(self.before.state, self.after.state)

    def follow(self, connection: Connection, stored: Sequence[pins.NodePinRow]) -> None:
        """A deleted node's pin waits for that very node, so a new one of the same name does not get it."""
        taken: set[tuple[str, ...]] = set()
        for pin in sorted(stored, key=lambda pin: (pin.gone is not None, -pin.saved)):
            (node, *inner), gone, basis = pin.node, pin.gone, pin.basis
            if gone is None and node in self.before.nodes:
                node = self._nodes.get(node, node)
                if node not in self.after.nodes:
                    gone = _identity(self.before, node)
                elif self._channels and not inner:  # The settings that mention them still do the same.
                    old, new = basis_of(self.before, pin.node[0]), basis_of(self.after, node)
                    basis = {part: new[part] if old[part] == was else was for part, was in basis.items()}
            elif gone is None and node in self._nodes.values():  # Its own node went while nobody looked.
                gone = pin.id
            elif (node, *inner) not in taken and node in self.after.nodes.keys() - self.before.nodes:
                gone = None if gone == _identity(self.after, node) else gone
            if gone is None:
                taken.add((node, *inner))
            now = {"node": [node, *inner], "gone": gone, "basis": basis}
            now["output"] = pin.output if inner else self._output(pin)
            if changed := {key: value for key, value in now.items() if value != getattr(pin, key)}:
                pins.change(connection, pin.id, **changed)

    def _output(self, pin: pins.NodePinRow) -> dict[str, object]:
        output = NodeOutput(**pin.output)
        # A pin may still write to a deleted channel of the new name. It then stays, and does not fit.
        channels = {old: new for old, new in self._channels.items() if new not in output.updates}
        return vars(
            NodeOutput(
                {channels.get(name, name): value for name, value in output.updates.items()},
                output.goto and [self._nodes.get(name, name) for name in output.goto],
                {channels.get(name, name): way for name, way in output.ways.items()},
            )
        )


def _identity(graph: Graph, node: str) -> str:
    return digest(settings_to_data(graph.nodes[node]))
