"""The command that serves a project's graphs as MCP tools."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.commands.options import Db, Temporal


def mcp(
    folder: Annotated[
        str,
        typer.Argument(
            metavar="FOLDER", help="The project folder. By default, this one.", show_default=False
        ),
    ] = ".",
    db: Db = None,
    temporal: Temporal = None,
) -> None:
    """Serve a folder's graphs as MCP tools, over stdin and stdout.

    An MCP client starts this command. Runs are stored as any others, and a person answers their approvals
    in the editor or with `studio resume`.

    Examples:
      studio mcp
      studio mcp /srv/project --db /srv/data/studio.db
    """
    from studio.cli.handlers import mcp as handler

    handler.mcp(folder, db=db, temporal=temporal)
