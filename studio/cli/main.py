"""The `studio` command. Without a subcommand it opens the editor."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from studio.errors import StudioError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def commands() -> None:
    """Draw, run and debug agent graphs."""


@app.command()
def edit(
    folder: Annotated[Path, typer.Argument(help="The project folder.")] = Path(),
    port: Annotated[int | None, typer.Option(help="By default, the first free port from 8640.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the editor in a browser.")] = True,
    native: Annotated[bool, typer.Option("--native", help="Open it in a window of its own.")] = False,
    db: Annotated[str | None, typer.Option(help="A SQLite file or a database URL.")] = None,
) -> None:
    """Open the editor on a folder."""
    from studio.web.server import serve

    serve(folder, host=host, port=port, open_browser=browser, native=native, db=db)


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or arguments[0] not in {"edit", "--help"}:
        arguments = ["edit", *arguments]
    try:
        app(arguments, prog_name="studio")
    except StudioError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
