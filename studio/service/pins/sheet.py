"""The pins of a graph and of its subgraphs, as they stand against those graphs now."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from studio.engine.pins import Address, NodeOutput, for_a_thread
from studio.errors import StudioError
from studio.graph.fields import Json
from studio.graph.files.graph_file import subgraph_of
from studio.graph.kinds import SubgraphNode
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph, relative_path
from studio.service.pins.basis import basis_of
from studio.service.pins.outputs import misfit, why_no_pin
from studio.store.pins import NodePinRow


@dataclass(frozen=True)
class Home:
    """A graph whose nodes may be pinned, and one way to it."""

    path: str  # that its pins are kept under
    graph: Graph
    within: Address = ()
    script: Path | None = None  # that built it
    inline: Address = ()  # the last of `within`, whose subgraphs have no file of their own

    @classmethod
    def of(cls, path: str, graph: Graph, folder: Path) -> Home:
        return cls(path, graph, (), folder / path.rpartition(":")[0] if is_python_graph(path) else None)

    def inner(self, name: str, folder: Path) -> Home:
        """A subgraph's pins are those of the file that holds it."""
        child, within = subgraph_of(self.graph, name), (*self.within, name)
        if isinstance(getattr(self.graph.nodes[name], "graph", None), str) and child.file is not None:
            return Home(relative_path(child.file, folder), child, within)
        return Home(self.path, child, within, self.script, (*self.inline, name))

    def all(self, folder: Path, callers: tuple[str, ...] = ()) -> Iterator[Home]:
        yield self
        for name, node in self.graph.nodes.items():
            if isinstance(node, SubgraphNode):
                with suppress(StudioError):  # It is among the graph's problems.
                    if (inner := self.inner(name, folder)).inline or inner.path not in (*callers, self.path):
                        yield from inner.all(folder, (*callers, self.path))


@dataclass(frozen=True)
class NodePin:
    id: str
    addresses: tuple[Address, ...]  # several, if its graph is a subgraph of several nodes
    output: NodeOutput
    changed: tuple[str, ...] = ()  # the parts of its node that are not what they were
    misfit: str | None = None
    unused: str | None = None  # why it has no node to stand in for


@dataclass(frozen=True)
class Sheet:
    pins: Sequence[NodePin] = ()
    graphs: dict[str, frozenset[str]] = field(default_factory=dict)  # the ids of the pins of each
    project_has_pins: bool = False  # If not, no edit can give this graph any.

    @classmethod
    def of(cls, root: Home, folder: Path, stored: Sequence[NodePinRow]) -> Sheet:
        homes: dict[str, list[Home]] = {}
        for home in root.all(folder):
            homes.setdefault(home.path, []).append(home)
        ids = {path: frozenset(row.id for row in stored if row.graph == path) for path in homes}
        return cls(
            [_judged(row, homes[row.graph]) for row in stored if row.graph in homes], ids, bool(stored)
        )

    @property
    def in_use(self) -> list[NodePin]:
        return [pin for pin in self.pins if pin.unused is None]

    def at(self, address: Address) -> NodePin | None:
        return next((pin for pin in reversed(self.in_use) if address in pin.addresses), None)

    def for_a_run(self) -> list[Json] | None:
        """What `Options.pins` takes."""
        return for_a_thread((pin.addresses, pin.output) for pin in self.in_use)

    def has_pins_of(self, earlier: Sheet) -> bool:
        """Whether nothing was pinned or unpinned since, in the graphs that both have."""
        return all(earlier.graphs.get(path, ids) == ids for path, ids in self.graphs.items())


def _judged(row: NodePinRow, homes: list[Home]) -> NodePin:
    output, name = NodeOutput(**row.output), row.node[-1]
    addresses = tuple((*home.within, *row.node) for home in homes if not home.inline)
    home = next((each for each in homes if list(each.inline) == row.node[:-1]), None)
    if row.gone or home is None:
        return NodePin(row.id, addresses, output, unused="Its node was deleted.")
    if unused := why_no_pin(name, home.graph.nodes.get(name)):
        return NodePin(row.id, addresses, output, unused=unused)
    now = basis_of(home.graph, name, home.script)
    changed = tuple(part for part in now if now[part] != row.basis.get(part))
    return NodePin(row.id, addresses, output, changed, misfit(home.graph, output))
