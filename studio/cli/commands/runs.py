"""The commands that run one thread."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from studio.cli.commands.options import (
    AsJson,
    Budget,
    Db,
    Encoding,
    File,
    Latest,
    MaxIterations,
    Settings,
    Temporal,
    Thread,
    terminal_of,
)


def run(
    context: typer.Context,
    file: File,
    given: Annotated[
        str | None, typer.Option("--input", metavar="JSON|@FILE", help="The input. @- reads it from stdin.")
    ] = None,
    settings: Settings = None,
    encoding: Encoding = None,
    thread: Annotated[
        str | None, typer.Option(metavar="ID", help="Name the thread, or go on with the one of this name.")
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="If the thread is complete, give its result and run nothing.")
    ] = False,
    if_unfinished: Annotated[
        Literal["refuse", "queue", "discard"],
        typer.Option(
            metavar="WHAT",
            help="If the thread's turn is not over: refuse the input, queue it, or discard the turn.",
        ),
    ] = "refuse",
    latest: Latest = False,
    max_iterations: MaxIterations = None,
    budget: Budget = None,
    db: Db = None,
    temporal: Temporal = None,
    as_json: AsJson = False,
) -> int:
    """Run a graph.

    Its output goes to stdout, and its progress to stderr. On a terminal, a pause asks for its answer.

    Examples:
      studio run review.graph.yaml --set topic="spring tides" --set notes=@notes.md
      studio run review.graph.yaml --input @input.json --budget 0.50 --json
      studio run agent.py:graph --thread nightly --once
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import run as handler
    from studio.cli.values import ValueReader
    from studio.runtime.inputs import Options

    options = Options(max_iterations, budget)
    return handler.run(
        terminal,
        db,
        temporal,
        file,
        given,
        settings,
        reader=ValueReader(terminal, encoding),
        thread_id=thread,
        once=once,
        if_unfinished=if_unfinished,
        latest=latest,
        options=options,
    )


def resume(
    context: typer.Context,
    thread: Thread,
    choice: Annotated[str | None, typer.Option(metavar="NAME", help="Answer with this choice.")] = None,
    value: Annotated[str | None, typer.Option(metavar="TEXT", help="Answer a node's question.")] = None,
    comment: Annotated[str | None, typer.Option(metavar="TEXT", help="Stored with the answer.")] = None,
    pause: Annotated[str | None, typer.Option(metavar="ID", help="Which pause, if several wait.")] = None,
    revision: Annotated[
        int | None, typer.Option(metavar="N", help="Refuse the answer if the pause has changed since.")
    ] = None,
    settings: Settings = None,
    encoding: Encoding = None,
    latest: Latest = False,
    max_iterations: MaxIterations = None,
    budget: Budget = None,
    db: Db = None,
    temporal: Temporal = None,
    as_json: AsJson = False,
) -> int:
    """Answer a pause, or go on after a failure or a stop.

    No finished node runs again. --set edits the answer where the pause allows that, and else the state.

    Examples:
      studio resume 3f2a9c
      studio resume 3f2a9c --choice approve --set draft=@edited.md
      studio resume 3f2a9c --choice reject --comment "Too long"
      studio resume 3f2a9c --latest --budget 2
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.answering import Reply
    from studio.cli.handlers import resume as handler
    from studio.cli.values import ValueReader
    from studio.runtime.inputs import Options

    reader = ValueReader(terminal, encoding)
    reply = Reply(choice, value, comment, pause, reader.assignments(settings), revision)
    return handler.resume(
        terminal, db, temporal, thread, reply, reader, latest, Options(max_iterations, budget)
    )


def signal(
    context: typer.Context,
    thread: Thread,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The signal, as a wait node names it.")],
    value: Annotated[
        str | None, typer.Option(metavar="TEXT|@FILE", help="Its value, read as that of --set is.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Makes a repeat safe: each key counts once.")
    ] = None,
    encoding: Encoding = None,
    db: Db = None,
    temporal: Temporal = None,
    as_json: AsJson = False,
) -> int:
    """Send a signal to a thread.

    If the thread waits for it, the run goes on. If not, the signal is kept for the next wait.

    Examples:
      studio signal 3f2a9c shipped
      studio signal 3f2a9c payment --value @receipt.json --key invoice-17
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import signal as handler
    from studio.cli.values import ValueReader

    return handler.signal(terminal, db, temporal, thread, name, value, key, ValueReader(terminal, encoding))
