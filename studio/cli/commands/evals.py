"""The command that scores a graph on the cases of an eval file."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.commands.options import AsJson, Db, Temporal, terminal_of


def eval(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="An eval file, NAME.eval.yaml.")],
    variant: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run one of the file's variants of the graph.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="EXPERIMENT", help="Compare with an experiment: a number, a variant, base or last."
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Make every call again, and record it anew.")
    ] = False,
    offline: Annotated[
        bool, typer.Option("--offline", help="Make no call. One that is not recorded fails the experiment.")
    ] = False,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, help="Run each case this many times.")] = 1,
    budget: Annotated[
        str | None, typer.Option(metavar="USD", help="For the whole experiment, with its judges.")
    ] = None,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Write the results as JUnit XML.")] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Afterwards, drop the recordings that no case uses any more.")
    ] = False,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Cases at a time.")] = 4,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Make real tool and HTTP calls without asking.")
    ] = False,
    db: Db = None,
    temporal: Temporal = None,
    as_json: AsJson = False,
) -> int:
    """Run a graph on the cases of an eval file, and score the results.

    A call that is recorded in NAME.eval.jsonl is not made again. The exit code is 1 if a check misses
    its minimum, or if --offline lacks a recording. The same command goes on with an experiment that
    crashed or was interrupted.

    Examples:
      studio eval triage.eval.yaml
      studio eval triage.eval.yaml --variant small --against last
      studio eval triage.eval.yaml --offline --junit results.xml
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import eval as handler
    from studio.service.evals.options import Options

    options = Options.checked(variant, against, fresh, offline, repeat, budget, concurrency)
    return handler.run(terminal, db, temporal, handler.Request(file, options, junit, prune, yes))
