"""`run` and `resume`: making a thread ready, seeing it through, and telling how it ended."""

from __future__ import annotations

from contextlib import suppress

from studio.cli import answering, exit_codes, report
from studio.cli.driver import Driver, RemoteDriver, driver_for, interruptible
from studio.cli.graph_file import GraphFile
from studio.cli.progress import Progress
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.cli.values import assignments, input_of, typed_values
from studio.cli.wording import command_line, in_full
from studio.errors import InputError, NotFound, StateError, StoreError, StudioError
from studio.graph.fields import Json
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import Options, first_input
from studio.runtime.listing import Summary
from studio.runtime.run import Run, as_json


def run(
    terminal: Terminal,
    db: str | None,
    temporal: str | None,
    reference: str,
    given: str | None,
    settings: list[str] | None,
    *,
    thread_id: str | None,
    once: bool,
    latest: bool,
    options: Options,
) -> int:
    options.control()
    file = GraphFile.named(reference)
    bundle = Bundle.checked(file.read())
    graph = bundle.graphs[0]
    values = input_of(given) | typed_values(assignments(settings), graph.state)
    if thread_id is None:
        _check_input(graph, values)  # so that bad input creates no store
    project = Project(db, file, create=True)
    driver = driver_for(terminal, project, temporal)
    driver.prepare(bundle)
    if thread_id is not None:
        try:
            thread = project.threads.summary(thread_id)
        except NotFound:
            _check_input(graph, values)
        else:
            if not latest:
                _check_graph(terminal, project, thread, file, bundle)
    source = file.source(project.database.folder)
    thread_id = project.threads.start(
        bundle, values, thread_id=thread_id, once=once, latest=latest, source=source, options=options
    )
    return _see_through(terminal, project, driver, thread_id)


def resume(
    terminal: Terminal,
    db: str | None,
    temporal: str | None,
    thread_id: str,
    reply: answering.Reply,
    latest: bool,
    options: Options,
) -> int:
    options.control()
    project = Project(db)
    driver = driver_for(terminal, project, temporal)
    threads = project.threads
    threads.enforce_deadlines()
    thread = project.thread(thread_id)
    bundle = Bundle.checked(project.file_of(thread).read()) if latest else None
    if bundle is not None:
        driver.prepare(bundle)
    elif thread.status != "completed":
        _mention_file(terminal, project, thread)
    is_driven_here = thread.status != "completed" and not isinstance(driver, RemoteDriver)
    if is_driven_here and (home := project.home(thread_id)) != project.database.folder:
        terminal.note(f"The thread runs on the files in {home}.", "yellow")
    answered = answering.give(threads, thread_id, reply)
    threads.resume(thread_id, latest=bundle, passing=not answered, options=options)
    return _see_through(terminal, project, driver, thread_id)


def _check_input(graph: Graph, values: dict[str, Json]) -> None:
    try:
        first_input(graph, values)
    except InputError as error:
        lacking = [name for name, channel in graph.state.items() if channel.required and name not in values]
        if not lacking or isinstance(error, StateError):
            raise
        options = command_line([word for name in lacking for word in ("--set", f"{name}=VALUE")])
        raise InputError(f"{error} Add {options}") from None


def _check_graph(
    terminal: Terminal, project: Project, thread: Summary, file: GraphFile, bundle: Bundle
) -> None:
    if not project.began_from(thread, file):
        raise InputError(
            f'Thread "{thread.thread_id}" belongs to {thread.graph or "another program"}. '
            "Choose another --thread, or add --latest to go on with this graph."
        )
    _mention_change(terminal, project, thread, bundle)


def _mention_file(terminal: Terminal, project: Project, thread: Summary) -> None:
    """A thread has its own copy of a graph file, whatever became of that."""
    if ".py:" in thread.graph:
        return
    with suppress(StudioError):
        try:
            file = project.file_of(thread)
        except NotFound:
            terminal.note(
                f"{thread.graph} is missing from {project.home(thread.thread_id)}. "
                "The thread keeps its own version of the graph.",
                "yellow",
            )
        else:
            _mention_change(terminal, project, thread, Bundle.checked(file.read()))


def _mention_change(terminal: Terminal, project: Project, thread: Summary, bundle: Bundle) -> None:
    if ".py:" not in thread.graph and not project.runs_on(thread, bundle):
        terminal.note(
            f"{thread.graph} has changed. The thread keeps its own version, unless you add --latest.",
            "yellow",
        )


def _see_through(terminal: Terminal, project: Project, driver: Driver, thread_id: str) -> int:
    try:
        with interruptible():
            if not terminal.as_json:
                terminal.note(f"Thread {thread_id}", "dim")
            run = _drive(terminal, driver, thread_id)
            while run.status == "paused" and run.pending and terminal.can_ask:
                if not answering.prompt(terminal, project.threads, thread_id, run.pending[0]):
                    run = project.threads.get(thread_id)
                    break
                project.threads.resume(thread_id, passing=False)
                run = _drive(terminal, driver, thread_id)
    except KeyboardInterrupt:
        terminal.note()
        run = project.threads.get(thread_id)
    except StoreError as error:
        terminal.failure(error, thread_id=thread_id)
        terminal.note(f"To go on: {project.command('resume', thread_id)}")
        return exit_codes.FAILED
    _tell(terminal, project, run)
    return exit_codes.of(run.status)


def _drive(terminal: Terminal, driver: Driver, thread_id: str) -> Run:
    progress = Progress(terminal)
    with terminal.redrawing(progress):
        return driver.drive(thread_id, progress.hear)


def _tell(terminal: Terminal, project: Project, run: Run) -> None:
    if not terminal.as_json or run.status not in ("completed", "paused"):
        for line in report.standing(project, run):
            terminal.note(line)
    terminal.document(as_json(run))
    if run.status == "completed":
        has_output = run.output is not None or project.threads.graph(run.thread_id).output is not None
        terminal.result(in_full(run.output if has_output else run.state).removesuffix("\n"))
