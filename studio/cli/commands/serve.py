"""The command that serves a project with nobody watching."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.commands.options import Db, Host, Temporal


def serve(
    folder: Annotated[
        str | None, typer.Argument(metavar="FOLDER", help="The project folder. By default, this one.")
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="By default, 8640.")] = None,
    host: Host = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address under which a reverse proxy shows it.")
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs at a time. Further ones wait.")
    ] = None,
    rate_limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs a minute, for each token or webhook. By default, 600."),
    ] = None,
    queue_limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs that may wait. By default, 1,000.")
    ] = None,
    db: Db = None,
    temporal: Temporal = None,
) -> None:
    """Serve a folder's graphs unattended: the HTTP API, and pages that edit nothing.

    It opens no browser, and resumes crashed threads by itself. On SIGTERM or Ctrl-C, the running nodes
    finish, and their threads go on at the next start. STUDIO_TOKEN sets the access token.

    Examples:
      studio serve
      studio serve /srv/project --port 8700 --public-url https://studio.example.com
    """
    from studio.cli.handlers import serve as handler

    handler.serve(
        folder,
        host=host,
        port=port,
        public_url=public_url,
        concurrency=concurrency,
        rate_limit=rate_limit,
        queue_limit=queue_limit,
        db=db,
        temporal=temporal,
    )
