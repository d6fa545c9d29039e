"""The commands that read and manage stored threads."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.commands.options import AsJson, Db, Encoding, Latest, Settings, Thread, terminal_of

Statuses = Annotated[
    list[str] | None,
    typer.Option(
        "--status", metavar="NAME", help="ready, running, paused, completed, stopped, failed or crashed."
    ),
]
Search = Annotated[str, typer.Option(metavar="TEXT", help="Only those with this in their id or graph.")]


def _names(values: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or given as a comma-separated list."""
    return [name.strip() for value in values or () for name in value.split(",")]


def show(
    context: typer.Context,
    thread: Thread,
    save: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Save its files there instead, and list them.")
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show a thread's steps, state and pauses.

    Examples:
      studio show 3f2a9c
      studio show 3f2a9c --json
      studio show 3f2a9c --save out
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import show as handler

    if save is None:
        handler.show(terminal, db, thread)
    else:
        handler.save(terminal, db, thread, save)


def threads(
    context: typer.Context,
    statuses: Statuses = None,
    search: Search = "",
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**9, help="By default all, or 50 on a terminal.")
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List the threads, newest first.

    Examples:
      studio threads
      studio threads --status paused --status failed --search review
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import threads as handler
    from studio.cli.thread_list import filter_of

    handler.threads(terminal, db, filter_of(_names(statuses), search), limit)


def fork(
    context: typer.Context,
    thread: Thread,
    at: Annotated[int, typer.Option(metavar="STEP", help="The last step to keep. `show` lists them.")],
    settings: Settings = None,
    encoding: Encoding = None,
    new_id: Annotated[str | None, typer.Option("--thread", metavar="ID", help="Name the fork.")] = None,
    latest: Latest = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Copy a thread up to a step, and print the new id.

    The steps that it keeps are not run or paid for again. `resume` runs it from there.

    Examples:
      studio fork 3f2a9c --at 2 --set topic=glaciers
      studio resume "$(studio fork 3f2a9c --at 2 --latest)"
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import fork as handler
    from studio.cli.values import ValueReader

    handler.fork(terminal, db, thread, at, settings, ValueReader(terminal, encoding), new_id, latest)


def stop(context: typer.Context, thread: Thread, db: Db = None, as_json: AsJson = False) -> None:
    """Stop a thread, wherever it runs. It can be resumed.

    Examples:
      studio stop 3f2a9c
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import stop as handler

    handler.stop(terminal, db, thread)


def notify(context: typer.Context, thread: Thread, db: Db = None, as_json: AsJson = False) -> None:
    """Try a thread's undelivered notifications again.

    Examples:
      studio notify 3f2a9c
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import notify as handler

    raise typer.Exit(handler.notify(terminal, db, thread))


def cost(
    context: typer.Context,
    thread: Annotated[str | None, typer.Argument(metavar="THREAD", help="By default, all.")] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="agent (the default), model, node, thread, day, graph or outcome."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show what model calls cost.

    Examples:
      studio cost 3f2a9c --by node
      studio cost --by day --by model --csv > costs.csv
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import cost as handler

    handler.cost(terminal, db, thread, _names(by) or ["agent"], as_csv)


def prune(
    context: typer.Context,
    statuses: Statuses = None,
    search: Search = "",
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="Only those unchanged for so long.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Delete completed threads, after asking, and free their disk space.

    --status chooses others. Forks keep their steps, and `cost` keeps what was spent.

    Examples:
      studio prune --older-than 30
      studio prune --status failed --status stopped --yes
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import prune as handler
    from studio.cli.thread_list import filter_of

    wanted = filter_of(_names(statuses) or ["completed"], search, older_than)
    handler.prune(terminal, db, wanted, yes)
