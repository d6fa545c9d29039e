"""The settings of the graph as a whole, of a group, and of several nodes at once."""

from __future__ import annotations

from functools import partial

from studio.graph import edits
from studio.graph.model import Graph
from studio.web.editor.connecting.notices import StandInNotice
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.form import form, form_button, name_setting, setting
from studio.web.editor.notifications import notifications
from studio.web.editor.subgraph_actions import make_subgraph
from studio.web.forms.control import Control
from studio.web.forms.inputs import ListInput, TextInput, name_input
from studio.web.forms.text_formats import NAME
from studio.web.kit import Button, empty_state, fold
from studio.web.kit.buttons import perform


def graph_form(context: EditorContext) -> None:
    graph, graph_setting = context.graph, partial(setting, context, None, Graph)
    StandInNotice(context)
    with form(context):
        graph_setting("name")
        graph_setting("description")
        output = name_input(words=context.channels, default="the whole state")
        Control(context.bind_graph("output"), "Output", output, "The channel that is the run's result.")
        with fold("Limits", is_open=True):
            graph_setting("max_iterations")
            graph_setting("budget")
            graph_setting("termination", hint="Completes the run early. Tested after each step.")
        with fold("Interrupts", is_open=bool(graph.interrupt_before or graph.interrupt_after)):
            for when in ("before", "after"):
                label = f"Wait for approval {when}"
                Control(context.bind_graph(f"interrupt_{when}"), label, partial(_nodes, context))
        notifications(context)


def group_form(context: EditorContext, group: PartRef) -> None:
    members = context.bind_custom(
        lambda: context.graph.groups.get(group.name), lambda names: edits.SetGroup(group.name, names or [])
    )
    with form(context):
        name_setting(context, group)
        Control(members, "Members", partial(_nodes, context), until_done=True)
        form_button("Ungroup", lambda: context.apply(edits.RemoveGroup(group.name)))


def selection_form(context: EditorContext, names: list[str]) -> None:
    def group() -> None:
        context.apply(edits.SetGroup(edits.free_name("Group", context.graph.groups), names))

    with empty_state("select_all", "Several things are selected", "Select one alone to see its settings."):
        if names and context.is_editable:
            Button("Group them", group)
            Button("Make a subgraph").on(
                "click",
                lambda: perform(make_subgraph, context, names),
                js_handler="(event) => event.detail < 2 && emit()",  # A double click asks once.
            )


def _nodes(context: EditorContext, label: str) -> ListInput:
    return ListInput(
        label, lambda item: TextInput(item, NAME, words=lambda: context.graph.nodes, placeholder="node")
    )
