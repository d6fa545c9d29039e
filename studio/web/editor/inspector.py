"""The right panel: the settings of what is selected, or with nothing selected those of the graph."""

from __future__ import annotations

from studio.diagram import triggers
from studio.diagram.outline import PILL_LABELS
from studio.graph.fields import END, START
from studio.web.canvas import Canvas
from studio.web.canvas.rows import edge_id
from studio.web.editor.agents import AgentEntry
from studio.web.editor.channels import ChannelEntry
from studio.web.editor.context import EditorContext, FormPlace, PartRef
from studio.web.editor.edge_form import EdgeForm
from studio.web.editor.graph_form import graph_form, group_form, selection_form
from studio.web.editor.node_form import FormActions, NodeForm
from studio.web.editor.part_list import PartList
from studio.web.editor.places import Address
from studio.web.editor.triggers.form import TriggerForm
from studio.web.forms.inputs import refresh_all
from studio.web.kit import IconButton, Tabs, Text, chip, empty_state, row, tag, tile

_PLAIN_HUE = "#64748b"
_PART_LISTS = {"Channels": ChannelEntry, "Agents": AgentEntry}
_PILLS = {
    START: ("play_circle", "Every run begins here", "Drag from its handle to the first node."),
    END: ("stop_circle", "A branch ends here", "The run is complete when all of its branches have ended."),
}


class Inspector:
    def __init__(self, canvas: Canvas, actions: FormActions) -> None:
        self._canvas, self._actions = canvas, actions
        self._context: EditorContext | None = None
        self._shown: tuple[object, ...] = ()
        self._heading: tuple[object, ...] = ()
        self._form: NodeForm | EdgeForm | TriggerForm | None = None
        self._part_ref: PartRef | None = None
        self._part_lists: dict[str, PartList] = {}
        with tag("aside", "s-inspector", aria_label="Inspector") as self._panel:
            self._head = row("s-inspector-head")
            self.tabs = Tabs("Inspector")
        self._panels = {name: self.tabs.add(name) for name in ("Settings", *_PART_LISTS)}
        self.tabs.on_open(self._fill_part_list)

    def follow(self, context: EditorContext) -> None:
        """Catch up with the graph and the selection. A form stays for as long as it shows the same thing."""
        if context is not self._context:
            self._context, self._shown, self._part_lists = context, (), {}
            for name in _PART_LISTS:
                self._panels[name].clear()
            self._fill_part_list(self.tabs.current or "")
        wanted = self._wanted(context)
        if wanted != self._showing():
            self._shown = wanted
            for name in _PART_LISTS:
                self.tabs.set_shown(name, wanted[0] == "graph")
            with self._panels["Settings"].clear():
                self._build(context)
        self._show_heading(context)
        for part_list in self._part_lists.values():
            part_list.refresh()  # First, so that no entry of a deleted part is asked to refresh.
        refresh_all(self._panel)

    def follow_renames(self, moves: dict[Address, Address]) -> None:
        """Select the part that is shown under its new name. The canvas follows only a lone rename."""
        part_ref, context = self._part_ref, self._context
        if context is None or part_ref is None or self._shown[0] != "nodes" or self._canvas.selection.nodes:
            return
        if Address(context.within, "nodes", part_ref.name) in moves.values():
            self._canvas.select(part_ref.name)

    def open(self, context: EditorContext, tab: str, name: str | None = None) -> None:
        """Leave the selection for one of the graph's own tabs, and open the entry `name` in it."""
        self._canvas.select()
        self.follow(context)
        self.tabs.open(tab)
        self._fill_part_list(tab)
        if name is not None:
            self._part_lists[tab].show(name)

    def show(self, context: EditorContext, address: Address) -> None:
        """Open the form of a part that the graph has."""
        _, section, name = address
        if tab := {"state": "Channels", "agents": "Agents"}.get(section):
            self.open(context, tab, name)
            return
        if section == "nodes":
            self._canvas.focus(name)
        elif section == "groups":
            self._canvas.select_group(name)
        elif section == "triggers":
            self._canvas.select_trigger(name)
        elif section == "edges":
            self._canvas.select_edge(next(edge for edge in context.graph.edges if edge_id(edge) == name))
        else:
            self._canvas.select()
        self.follow(context)
        self.tabs.open("Settings")

    def focus(self) -> None:
        """Put the caret in the selected node's or trigger's main setting."""
        self.tabs.open("Settings")
        if isinstance(self._form, NodeForm):
            self._form.controls[:2][-1].focus()
        elif isinstance(self._form, TriggerForm):
            self._form.focus()

    def _wanted(self, context: EditorContext) -> tuple[object, ...]:
        selection, graph = self._canvas.selection, context.graph
        if selection.trigger is not None and selection.trigger in graph.triggers:
            return "triggers", selection.trigger, graph.triggers[selection.trigger].kind, context.is_editable
        if selection.group is not None and selection.group in graph.groups:
            return "groups", selection.group, context.is_editable
        if len(selection.nodes) == 1 and (name := selection.nodes[0]) in graph.nodes:
            return "nodes", name, type(graph.nodes[name]), context.is_editable
        if not selection.nodes and len(selection.edges) == 1:
            return "edge", selection.edges[0]
        if selection.nodes or selection.edges:
            return "several", tuple(selection.nodes), len(selection.edges)
        return "graph", context.is_editable

    def _showing(self) -> tuple[object, ...]:
        """What is shown, in the form of `_wanted`, including the form's own renames and reconnections."""
        if self._shown and self._part_ref:
            return self._shown[0], self._part_ref.name, *self._shown[2:]
        if self._shown and isinstance(self._form, EdgeForm):
            return "edge", self._form.edge
        return self._shown

    def _build(self, context: EditorContext) -> None:
        self._form = self._part_ref = None
        selection = self._canvas.selection
        match self._shown:
            case ("nodes", str(name), *_):
                self._part_ref = node = context.track(PartRef("nodes", name))
                with FormPlace(context, lambda: ("nodes", node.name)):
                    self._form = NodeForm(context, node, self._actions)
            case ("groups", str(name), *_):
                self._part_ref = group = context.track(PartRef("groups", name))
                with FormPlace(context, lambda: ("groups", group.name)):
                    group_form(context, group)
            case ("triggers", str(name), *_):
                self._part_ref = trigger = context.track(PartRef("triggers", name))
                with FormPlace(context, lambda: ("triggers", trigger.name)):
                    self._form = TriggerForm(context, trigger, self._actions.try_trigger())
            case ("edge", _):
                first, built = selection.edges[0], list[EdgeForm]()
                with FormPlace(context, lambda: ("edges", edge_id(built[0].edge if built else first))):
                    self._form = EdgeForm(context, first)
                built.append(self._form)
            case ("several", (str(name),), _) if name in _PILLS:
                icon, title, hint = _PILLS[name]
                empty_state(icon, title, hint if context.is_editable or name == END else "")
            case ("several", (str(name),), _):
                empty_state("link_off", "No such node", "Only edges name it. Reconnect them, or delete it.")
            case ("several", *_):
                selection_form(context, [name for name in selection.nodes if name in context.graph.nodes])
            case _:
                with FormPlace(context, lambda: ("", "")):
                    graph_form(context)

    def _fill_part_list(self, tab: str) -> None:
        if tab in _PART_LISTS and tab not in self._part_lists and self._context:
            with self._panels[tab]:
                self._part_lists[tab] = PartList(self._context, _PART_LISTS[tab], self._actions.edit_code)

    def _show_heading(self, context: EditorContext) -> None:
        selection, kind = self._canvas.selection, self._shown[0]
        if kind == "nodes":
            node = context.graph.nodes[selection.nodes[0]]
            icon, hue, title, note = node.icon, node.hue, selection.nodes[0], node.title
        elif kind == "edge":
            edge = selection.edges[0]
            icon, hue, title, note = "east", _PLAIN_HUE, f"{edge.source} → {edge.target}", "Edge"
        elif kind == "triggers":
            title = selection.trigger or ""
            of_kind = context.graph.triggers[title].kind
            icon, hue, note = triggers.ICONS[of_kind], triggers.HUE, triggers.TITLES[of_kind]
        elif kind == "groups":
            icon, hue, title, note = "select_all", _PLAIN_HUE, selection.group or "", "Group"
        elif kind == "several":
            count = len(selection.nodes) or len(selection.edges)
            title = f"{count} selected" if count > 1 else PILL_LABELS.get(name := selection.nodes[0], name)
            icon, hue, note = "select_all", _PLAIN_HUE, ""
        else:
            icon, hue, title, note = "hub", "#4f46e5", "Graph", ""
        if (heading := (icon, title, note, context.is_editable)) == self._heading:
            return
        self._heading = heading
        with self._head.clear():
            tile(icon, hue)
            Text(title, "s-title s-clip", tag="h2")
            Text(note, "s-muted s-small s-kind")
            if not context.is_editable:
                chip("Read-only")
            if kind != "graph":
                IconButton("Back to the graph's settings", "close", self._canvas.select).classes("s-small")
