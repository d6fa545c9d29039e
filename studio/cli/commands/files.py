"""The commands that read a graph and run none of its nodes."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.commands.options import AsJson, Db, File, terminal_of

# Every command takes --db, so that one shell alias serves them all.
_UnusedDb = Annotated[str | None, typer.Option("--db", hidden=True)]


def check(
    context: typer.Context,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Graph or eval files, folders, or file.py:graph.")
    ],
    db: _UnusedDb = None,
    as_json: AsJson = False,
) -> int:
    """Find the mistakes in graphs and eval files. Exits with 2 on an error.

    A graph file's Python is read but not run. Warnings do not change the exit code.

    Examples:
      studio check review.graph.yaml
      studio check . --json
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import check as handler

    return handler.check(terminal, files)


def export(
    context: typer.Context,
    file: File,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A .svg, .png, .mmd, .dot, .html or .py file.")],
    thread: Annotated[
        str | None, typer.Option(metavar="ID", help="Draw the path that this thread took, and its costs.")
    ] = None,
    theme: Annotated[str, typer.Option(metavar="light|dark", help="The colours.")] = "light",
    direction: Annotated[
        str | None, typer.Option(metavar="TD|LR", help="Lay the graph out afresh, this way.")
    ] = None,
    width: Annotated[int | None, typer.Option(metavar="PIXELS", help="Of a .svg or .png.")] = None,
    height: Annotated[int | None, typer.Option(metavar="PIXELS", help="Of a .svg or .png.")] = None,
    slide: Annotated[
        bool, typer.Option("--slide", help="Fit a 16:9 slide, in the layout that makes the text largest.")
    ] = False,
    no_notes: Annotated[bool, typer.Option("--no-notes", help="Leave the graph's notes out.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Write a graph as a diagram or as Python.

    Examples:
      studio export review.graph.yaml review.svg
      studio export review.graph.yaml slide.png --slide --theme dark
      studio export review.graph.yaml run.svg --thread 3f2a9c
      studio export review.graph.yaml review.py
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import export as handler

    size = {"width": width, "height": height, "slide": slide}
    handler.export(
        terminal, db, file, out, thread, theme=theme, direction=direction, notes=not no_notes, **size
    )
