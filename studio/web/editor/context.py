"""The graph that the canvas shows, as the panels read and change it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from studio.errors import InputError, Problem, StudioError
from studio.graph import edits
from studio.graph.fields import Json, Settings
from studio.graph.files.graph_file import SUFFIXES, subgraph_of
from studio.graph.files.to_data import settings_to_data
from studio.graph.kinds import HttpNode, MapNode, SubgraphNode
from studio.graph.mentions import channels_of_agent, channels_used
from studio.graph.merge import same
from studio.graph.model import Graph
from studio.graph.python.references import relative_path
from studio.graph.renaming import renames
from studio.service.studio import Studio
from studio.service.triggers.standing import Standing
from studio.service.workspace.document import Document
from studio.service.workspace.python_files import ProjectFunction, list_functions
from studio.service.workspace.watcher import FileChange
from studio.web.editor.places import SECTIONS, Address
from studio.web.editor.route_edits import RouteEdits
from studio.web.forms.control import Binding, Place
from studio.web.forms.fields import Completions
from studio.web.kit.browser_tab import current_tab
from studio.web.kit.kept_text import Key

_UPDATES: dict[str, Callable[[str, Json], edits.Edit]] = {
    "nodes": edits.UpdateNode,
    "state": edits.SetChannel,
    "agents": edits.SetAgent,
}
_RENAMES: dict[str, Callable[[str, str], edits.Edit]] = {
    "nodes": edits.RenameNode,
    "state": edits.RenameChannel,
    "agents": edits.RenameAgent,
    "groups": edits.RenameGroup,
    "triggers": edits.RenameTrigger,
}


@dataclass
class PartRef:
    """Refers to a node, channel, agent, group or trigger. A rename updates it, so its form stays open."""

    section: str
    name: str


@dataclass(frozen=True)
class ProjectInfo:
    """Facts about a graph and its project's files that are slow to find, and so load after the graph."""

    functions: list[ProjectFunction] = field(default_factory=list)
    graphs: list[str] = field(default_factory=list)
    subgraph_channels: dict[str, list[str]] = field(default_factory=dict)
    names_in_use: list[str] = field(default_factory=list)


def scoped_names(graph: Graph) -> set[str]:
    """The names that some nodes can read although they are not channels."""
    return {"error", "env"} | {node.as_ for node in graph.nodes.values() if type(node) is MapNode}


def names_in_use(graph: Graph) -> list[str]:
    """The channels that the settings of nodes and agents read or write, declared or not."""
    used = [name for node in graph.nodes.values() for name in channels_used(node)]
    used += [name for agent in graph.agents.values() for name in channels_of_agent(agent)]
    scoped = scoped_names(graph)
    return [name for name in dict.fromkeys(used) if name not in scoped]


class EditorContext:
    """Binds forms to a document, or to a read-only graph with the `problems` that were found in it."""

    def __init__(self, studio: Studio, source: Document | Graph, problems: Sequence[Problem] = ()) -> None:
        self.within: tuple[str, ...] = ()
        """The subgraph nodes that lead to this graph."""
        self.studio, self.source, self._problems = studio, source, problems
        self.document = source if isinstance(source, Document) else None
        self.info = ProjectInfo()
        self.standings: dict[str, Standing] = {}
        """Of its triggers, by name."""
        self.hooks_origin = ""
        """Where its webhooks are served, if that is known."""
        self._files_are_known = False
        self._part_refs: WeakValueDictionary[int, PartRef] = WeakValueDictionary()
        if self.document:
            self.document.author = current_tab

    @property
    def path(self) -> str:
        """The file in the project that the graph's own paths start from."""
        return self.studio.project.relative(self.graph.file or "graph")

    @property
    def graph(self) -> Graph:
        return self.source.graph if isinstance(self.source, Document) else self.source

    @property
    def is_editable(self) -> bool:
        return self.document is not None and self.document.loaded

    @property
    def problems(self) -> Sequence[Problem]:
        return self.document.problems if self.document else self._problems

    def apply(self, edit: edits.Edit, gesture: object = None) -> None:
        if self.document is None:
            raise InputError("This graph is shown read-only.")
        self.document.apply(edit, gesture=gesture)

    def part(self, part_ref: PartRef) -> Settings | None:
        found: Settings | None = getattr(self.graph, part_ref.section).get(part_ref.name)
        return found

    def track(self, part_ref: PartRef) -> PartRef:
        """Have a reference follow renames that are made elsewhere."""
        self._part_refs[id(part_ref)] = part_ref
        return part_ref

    def follow_renames(self, before: Graph) -> dict[Address, Address]:
        moves = {}
        for section in SECTIONS:
            renamed = renames(getattr(before, section), getattr(self.graph, section))
            for part_ref in list(self._part_refs.values()) if renamed else ():
                if part_ref.section == section:
                    part_ref.name = renamed.get(part_ref.name, part_ref.name)
            for old, new in renamed.items():
                moves[Address(self.within, section, old)] = Address(self.within, section, new)
        return moves

    def bind(self, part_ref: PartRef, key: str) -> Binding:
        """The binding for one setting of a node, a channel or an agent."""
        self.track(part_ref)
        routes = RouteEdits()

        def get() -> Json:
            part = self.part(part_ref)
            return None if part is None else settings_to_data(part, self.graph.folder).get(key)

        def edit(value: Json) -> edits.Edit:
            if self.part(part_ref) is None:
                raise InputError(f'"{part_ref.name}" has been deleted.')
            update = _UPDATES[part_ref.section](part_ref.name, {key: value})
            if (part_ref.section, key) == ("state", "schema"):
                return routes.following_channel(self.graph, part_ref.name, update)
            has_routes = part_ref.section == "nodes" and key in ("choices", "schema")
            return routes.following(self.graph, part_ref.name, update) if has_routes else update

        def is_here(problem: Problem) -> bool:
            return part_ref.section == "nodes" and (problem.node, problem.field) == (part_ref.name, key)

        return self.bind_custom(get, edit, is_here)

    def bind_graph(self, key: str) -> Binding:
        def get() -> Json:
            alone = Graph.model_construct(**{key: getattr(self.graph, key)})
            return settings_to_data(alone, self.graph.folder).get(key)

        return self.bind_custom(
            get,
            lambda value: edits.UpdateGraph({key: value}),
            lambda problem: problem.node is None and (problem.field or "").partition(".")[0] == key,
        )

    def bind_custom(
        self,
        get: Callable[[], Json],
        edit: Callable[[Json], edits.Edit],
        is_here: Callable[[Problem], bool] = lambda _: False,
    ) -> Binding:
        gesture = object()

        async def put(value: Json) -> None:
            if not same(value, get()):
                self.apply(edit(value), gesture)

        def finish() -> None:
            nonlocal gesture
            gesture = object()

        def problems() -> list[Problem]:
            return [problem for problem in self.problems if is_here(problem)]

        return Binding(self.studio.drafts, get, put, problems, finish)

    def bind_name(self, part_ref: PartRef) -> Binding:
        async def rename(name: Json) -> None:
            if name is None:
                raise InputError("Give it a name.")
            if name != part_ref.name:
                self.apply(_RENAMES[part_ref.section](part_ref.name, name))
                part_ref.name = name

        return Binding(self.studio.drafts, lambda: part_ref.name, rename)

    def channels(self) -> list[str]:
        return list(self.graph.state) or self.info.names_in_use

    def completions(self, node: PartRef | None = None) -> Completions:
        def readable() -> list[str]:
            extra = scoped_names(self.graph)
            if node is None or not isinstance(self.part(node), HttpNode):
                extra.remove("env")
            handlers = (edge.target for edge in self.graph.edges if edge.kind in ("error", "timeout"))
            if node is None or node.name not in handlers:
                extra.remove("error")
            return [*self.channels(), *sorted(extra)]

        return Completions(
            channels=self.channels,
            readable=readable,
            functions=lambda: [function.ref for function in self.info.functions],
            agents=lambda: self.graph.agents,
            graphs=lambda: self.info.graphs,
            subgraph_channels=lambda: self.info.subgraph_channels.get(node.name, []) if node else [],
        )

    def note(self, changes: list[FileChange]) -> None:
        """Mark the project's files for another scan, unless the only change is this graph's own save."""
        own = self.document and self.document.path
        self._files_are_known &= all(change.own and change.path == own for change in changes)

    async def load_info(self) -> None:
        read_files, self._files_are_known = not self._files_are_known, True
        with suppress(StudioError):  # A run's graph may come from a file outside the project.
            self.info = await asyncio.to_thread(self._read_info, self.graph, read_files)

    def _read_info(self, graph: Graph, read_files: bool) -> ProjectInfo:
        project, theirs = self.studio.project, {}
        for name, node in graph.nodes.items():
            if type(node) is SubgraphNode:
                with suppress(StudioError):  # It is among the graph's problems.
                    theirs[name] = list(subgraph_of(graph, node).state)
        found = replace(
            self.info, subgraph_channels=theirs, names_in_use=[] if graph.state else names_in_use(graph)
        )
        if not read_files:
            return found
        others = [relative_path(file, graph.folder) for file in project.files(SUFFIXES) if file != graph.file]
        others.sort(key=lambda path: path.count("/"))
        return replace(found, functions=list_functions(project, self.path), graphs=others)


class FormPlace(Place):
    """Holds the form of one part of a graph. `part` gives its section and its present name."""

    def __init__(self, context: EditorContext, part: Callable[[], tuple[str, str]]) -> None:
        super().__init__()
        self._context, self._part = context, part

    def key(self) -> Key:
        key = Address(self._context.within, *self._part()).key
        return key if self._context.is_editable else ("read-only", *key)

    def when_stored(self, then: Callable[[], object]) -> None:
        def check(_: object) -> None:
            if document and not document.unsaved:
                leave()
                then()

        if (document := self._context.document) and document.unsaved:
            leave = document.subscribe(check)
        else:
            then()
