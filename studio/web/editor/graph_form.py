"""The settings of the graph as a whole, of a group, and of several nodes at once."""

from __future__ import annotations

from functools import partial

from studio.graph import edits
from studio.graph.model import Graph
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.form import form, name_setting, setting
from studio.web.forms.control import Control
from studio.web.forms.inputs import ListInput, TextInput
from studio.web.forms.text_formats import NAME
from studio.web.kit import Button, empty_state, fold, row


def graph_form(context: EditorContext) -> None:
    words = context.completions()

    with form(context):
        setting(context, None, Graph, "name")
        setting(context, None, Graph, "description")
        Control(
            context.bind_graph("output"),
            "Output",
            lambda: TextInput("Output", NAME, words=words.channels, placeholder="the whole state", mono=True),
            "The channel that is the run's result.",
        )
        with fold("Limits", is_open=True):
            setting(context, None, Graph, "max_iterations")
            setting(context, None, Graph, "budget")
            setting(
                context, None, Graph, "termination", hint="Completes the run early. Tested after each step."
            )
        with fold(
            "Interrupts", is_open=bool(context.graph.interrupt_before or context.graph.interrupt_after)
        ):
            for when in ("before", "after"):
                label = f"Wait for approval {when}"
                Control(context.bind_graph(f"interrupt_{when}"), label, partial(_nodes, context, label))


def group_form(context: EditorContext, group: PartRef) -> None:
    members = context.bind_custom(
        lambda: context.graph.groups.get(group.name), lambda names: edits.SetGroup(group.name, names or [])
    )
    with form(context):
        name_setting(context, group)
        Control(members, "Members", lambda: _nodes(context, "Members"), until_done=True)
        with row("s-offers"):
            Button("Ungroup", lambda: context.apply(edits.RemoveGroup(group.name))).classes("s-small")


def selection_form(context: EditorContext, names: list[str]) -> None:
    def group() -> None:
        context.apply(edits.SetGroup(edits.free_name("Group", context.graph.groups), names))

    with empty_state("select_all", "Several things are selected", "Select one alone to see its settings."):
        if names and context.is_editable:
            Button("Group them", group)


def _nodes(context: EditorContext, label: str) -> ListInput:
    return ListInput(
        label, lambda item: TextInput(item, NAME, words=lambda: context.graph.nodes, placeholder="node")
    )
