"""`run`: start a thread, or go on with a named one, and drive it."""

from __future__ import annotations

from studio.cli.foreground import drive_and_report, report_run, warn_if_graph_changed
from studio.cli.graph_file import GraphFile
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.values import ValueReader, typed_values
from studio.cli.wording import command_line
from studio.errors import InputError, NotFound, StateError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.given_files import described
from studio.runtime.inputs import IfUnfinished, Options, check_if_unfinished, first_input
from studio.store.listing import Summary


def run(
    terminal: Terminal,
    db: str | None,
    temporal: str | None,
    reference: str,
    given: str | None,
    settings: list[str] | None,
    *,
    reader: ValueReader,
    thread_id: str | None,
    once: bool,
    if_unfinished: IfUnfinished,
    latest: bool,
    options: Options,
) -> int:
    options.checked()
    check_if_unfinished(if_unfinished, once)
    file = GraphFile.named(reference)
    bundle = Bundle.checked(file.read()).with_classes(lenient=True)
    graph = bundle.graphs[0]
    values = reader.input(given) | typed_values(reader.assignments(settings), graph.state)
    if thread_id is None:
        _check_input(graph, values)  # so that bad input creates no store
    project = Project(db, file, create=True)
    dispatcher = project.dispatcher(temporal)
    source = file.source(project.database.folder)
    dispatcher.prepare(bundle, source)  # so that a graph which cannot run leaves no thread behind
    if thread_id is not None:
        try:
            thread = project.threads.summary(thread_id)
        except NotFound:
            _check_input(graph, values)
        else:
            if not latest:
                _check_graph(terminal, project, thread, file, bundle)
    thread_id = project.threads.start(
        bundle,
        values,
        thread_id=thread_id,
        once=once,
        if_unfinished=if_unfinished,
        latest=latest,
        source=source,
        options=options,
    )
    if (
        if_unfinished == "queue"
        and (now := project.threads.get(thread_id)).status == "running"
        and now.queued
    ):
        return report_run(terminal, project, now)  # its driver takes the input
    return drive_and_report(terminal, project, dispatcher, thread_id, reader)


def _check_input(graph: Graph, values: dict[str, Json]) -> None:
    try:
        first_input(graph, described(values))
    except InputError as error:
        lacking = [name for name, channel in graph.state.items() if channel.required and name not in values]
        if not lacking or isinstance(error, StateError):
            raise
        ways = (f"{name}={'@PATH' if graph.state[name].type == 'file' else 'VALUE'}" for name in lacking)
        options = command_line([word for way in ways for word in ("--set", way)])
        raise InputError(f"{error} Add {options}") from None


def _check_graph(
    terminal: Terminal, project: Project, thread: Summary, file: GraphFile, bundle: Bundle
) -> None:
    if not project.began_from(thread, file):
        raise InputError(
            f'Thread "{thread.thread_id}" belongs to {thread.graph or "another program"}. '
            "Choose another --thread, or add --latest to go on with this graph."
        )
    warn_if_graph_changed(terminal, project, thread, bundle)
