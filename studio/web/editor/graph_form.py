"""The settings of the graph as a whole, of a group, and of several nodes at once."""

from __future__ import annotations

from functools import partial

from studio.graph import edits
from studio.graph.model import Graph
from studio.web.editor.context import Desk, Subject
from studio.web.editor.form import form, name_setting, setting
from studio.web.forms.control import Control
from studio.web.forms.inputs import Line, Rows
from studio.web.forms.spelling import NAME
from studio.web.kit import Button, empty_state, fold, row


def graph_form(desk: Desk) -> None:
    words = desk.vocabulary()

    with form(desk):
        setting(desk, None, Graph, "name")
        setting(desk, None, Graph, "description")
        Control(
            desk.graph_place("output"),
            "Output",
            lambda: Line("Output", NAME, words=words.channels, placeholder="the whole state", mono=True),
            "The channel that is the run's result.",
        )
        with fold("Limits", is_open=True):
            setting(desk, None, Graph, "max_iterations")
            setting(desk, None, Graph, "budget")
            setting(desk, None, Graph, "termination", hint="Completes the run early. Tested after each step.")
        with fold("Interrupts", is_open=bool(desk.graph.interrupt_before or desk.graph.interrupt_after)):
            for when in ("before", "after"):
                label = f"Wait for approval {when}"
                Control(desk.graph_place(f"interrupt_{when}"), label, partial(_nodes, desk, label))


def group_form(desk: Desk, group: Subject) -> None:
    members = desk.custom_place(
        lambda: desk.graph.groups.get(group.name), lambda names: edits.SetGroup(group.name, names or [])
    )
    with form(desk):
        name_setting(desk, group)
        Control(members, "Members", lambda: _nodes(desk, "Members"), until_done=True)
        with row("s-offers"):
            Button("Ungroup", lambda: desk.apply(edits.RemoveGroup(group.name))).classes("s-small")


def several_form(desk: Desk, names: list[str]) -> None:
    def group() -> None:
        desk.apply(edits.SetGroup(edits.free_name("Group", desk.graph.groups), names))

    with empty_state("select_all", "Several things are selected", "Select one alone to see its settings."):
        if names and desk.is_editable:
            Button("Group them", group)


def _nodes(desk: Desk, label: str) -> Rows:
    return Rows(label, lambda item: Line(item, NAME, words=lambda: desk.graph.nodes, placeholder="node"))
