"""The card of a graph, and of a sample."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import urlencode

from nicegui import ui

from studio.service.workspace.gallery import Sample
from studio.store.listing import Summary
from studio.web.addresses import run_address
from studio.web.figures import ago, counted, status_chip
from studio.web.frame import graph_address
from studio.web.home.listing import Listed
from studio.web.home.pictures import picture
from studio.web.kit import LinkButton, Text, icon, row, stack, tag
from studio.web.kit.buttons import Action, perform

_MOST_SAID = 400  # characters, of which a card shows two lines


class GraphCard(ui.element):
    """It is changed in place, so that a save or a run elsewhere closes no menu and loses no click."""

    def __init__(self, graph: Listed, actions: Callable[[Listed], object]) -> None:
        super().__init__("li")
        self.classes("s-card s-graph").props["data-graph"] = graph.path
        self._graph: Listed | None = None
        self._run: object = ()
        with self:
            self._picture = tag("div", "s-miniature")
            self._picture.visible = not graph.is_closed
            with stack("s-graph-words"):
                with row():
                    address = graph_address(graph.path)
                    Text(graph.name, "s-strong s-clip s-grow s-graph-name", tag="a", href=address)
                    actions(graph)
                if not graph.is_python:
                    Text(graph.path, "s-mono s-muted s-clip s-graph-path")
                self._about = Text("", "s-muted s-small s-graph-about")
                self._facts = Text("", "s-muted s-small s-clip s-graph-facts")
            self._foot = row("s-graph-foot s-small")

    def show(self, graph: Listed, run: Summary | None) -> None:
        if graph != self._graph:
            self._graph = graph
            self._about.text = (graph.error or graph.about)[:_MOST_SAID]
            with self._picture.clear():
                _picture_of(graph)
        facts = ["built in Python"] if graph.is_python and graph.nodes is not None else []
        facts += [counted(graph.nodes, "node")] if graph.nodes else []
        said = " · ".join([*facts, f"edited {ago(graph.modified)}"])
        self._facts.text = said[0].upper() + said[1:]
        if (shown := run and (run.thread_id, run.status, ago(run.updated))) != self._run:
            self._run = shown
            with self._foot.clear():
                _last_run(run)


def _picture_of(graph: Listed) -> None:
    if graph.nodes:
        picture("graph", graph.path, graph.version)
        return
    shape, words = "hub", "No nodes yet"
    if graph.error:
        shape, words = "error_outline", "Cannot be read"
    elif graph.is_python:
        shape, words = "terminal", "Built in Python"
    with stack("s-no-picture", data_tone="danger" if graph.error else "plain"):
        icon(shape)
        Text(words, "s-small s-strong")


def _last_run(run: Summary | None) -> None:
    if run is None:
        Text("No runs yet", "s-muted")
        return
    with tag("a", "s-row s-last-run", href=run_address(run.thread_id)):
        Text("Last run", "s-muted", tag="span")
        status_chip(run.status)
        Text(ago(run.updated), "s-muted s-clip", tag="span")


def runs_address(graph: Listed) -> str:
    return "/runs?" + urlencode({"graph": graph.path})


def runs_link(graph: Listed) -> None:
    link = LinkButton("Runs", runs_address(graph), "history", look="quiet")
    link.classes("s-small").props["aria-label"] = f"Runs of {graph.name}"


def sample_card(sample: Sample, open_copy: Action) -> ui.element:
    with tag("button", "s-card s-sample", type="button") as card:
        with tag("span", "s-miniature"):
            picture("sample", sample.name)
        with tag("span", "s-stack s-graph-words"):
            Text(sample.title, "s-strong s-graph-name", tag="span")
            Text(sample.description, "s-muted s-small s-graph-about", tag="span", title=sample.description)
    return card.on("click", lambda: perform(open_copy), args=[])
