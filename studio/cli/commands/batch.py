"""The command that runs a graph over a file of rows."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from studio.cli.commands.options import AsJson, Db, Encoding, File, Latest, Temporal, terminal_of


def batch(
    context: typer.Context,
    file: File,
    rows: Annotated[str, typer.Argument(metavar="ROWS", help="A CSV or JSON Lines file.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="By default, the stem of the rows file.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What tells rows apart. By default, their number.")
    ] = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Rows at a time.")] = 4,
    budget: Annotated[
        str | None, typer.Option(metavar="USD", help="For all rows together, earlier runs included.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each row's result to a .csv or .jsonl file.")
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="comma|point", help="The decimal mark, if the file leaves it open.")
    ] = None,
    encoding: Encoding = None,
    latest: Latest = False,
    db: Db = None,
    temporal: Temporal = None,
    as_json: AsJson = False,
) -> int:
    """Run a graph once for each row of a file.

    Columns fill the channels of their names, and each row is the thread NAME/KEY. Running the command
    again skips completed rows, resumes failed ones and leaves paused ones.

    Examples:
      studio batch review.graph.yaml topics.csv --out results.csv
      studio batch triage.graph.yaml tickets.jsonl --key id --concurrency 16 --budget 5
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import batch as handler

    target = None if out is None else Path(os.path.expanduser(out))
    source = Path(os.path.expanduser(rows))
    request = handler.Request(file, source, name, key, decimal, encoding, concurrency, budget, target, latest)
    return handler.batch(terminal, db, temporal, request)
