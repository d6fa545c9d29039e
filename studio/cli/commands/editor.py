"""The command that opens the editor."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from studio.cli.commands.options import Db, Host, Temporal
from studio.errors import InputError


def edit(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="The project folder.")] = ".",
    port: Annotated[
        int | None, typer.Option(metavar="N", help="By default, the first free port from 8640.")
    ] = None,
    host: Host = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the editor in a browser.")] = True,
    native: Annotated[bool, typer.Option("--native", help="Open it in a window of its own.")] = False,
    db: Db = None,
    temporal: Temporal = None,
) -> None:
    """Open the editor on a folder, and serve the HTTP API.

    Examples:
      studio
      studio my-project --no-browser --port 8700
    """
    folder = os.path.expanduser(folder)
    if os.path.isfile(folder):
        raise InputError(
            f"{folder} is a file. Run it with `studio run {folder}`, "
            f"or open its folder with `studio {Path(folder).parent}`."
        )
    from studio.web.server import serve

    serve(folder, host=host, port=port, open_browser=browser, native=native, db=db, temporal=temporal)
