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
    rows: Annotated[
        list[str] | None, typer.Argument(metavar="ROWS", help="An Excel, CSV or JSON Lines file.")
    ] = None,
    files: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="In place of ROWS: a row for each file, or each file of a folder."),
    ] = None,
    into: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="What gets each file, if the graph has several.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="By default, the stem of ROWS, or the files' folder."),
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What tells rows apart. By default, their number.")
    ] = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Rows at a time.")] = 4,
    budget: Annotated[
        str | None, typer.Option(metavar="USD", help="For all rows together, earlier runs included.")
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write each row's result to an .xlsx, .csv or .jsonl file."),
    ] = None,
    columns: Annotated[
        bool, typer.Option("--columns", help="Give each field of the output a column, as .xlsx always does.")
    ] = False,
    restart: Annotated[
        list[str] | None,
        typer.Option(metavar="STATUS", help="Start such rows afresh: changed, older, rejected, failed, ..."),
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
    """Run a graph once for each row of a table, or for each file.

    Columns fill the channels of their names, and each row is the thread NAME/KEY. Running the command
    again skips completed rows, resumes failed ones and leaves paused ones.

    Examples:
      studio batch review.graph.yaml topics.csv --out results.csv
      studio batch invoices.graph.yaml --files 'scans/*.pdf' --out invoices.xlsx
      studio batch triage.graph.yaml tickets.jsonl --key id --concurrency 16 --budget 5
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.batch_source import Source
    from studio.cli.handlers import batch as handler

    source = Source(rows or [], files or [], into, sheet, key, decimal, encoding)
    target = None if out is None else Path(os.path.expanduser(out))
    request = handler.Request(file, source, name, concurrency, budget, target, columns, restart or [], latest)
    return handler.batch(terminal, db, temporal, request)
