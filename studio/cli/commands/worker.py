"""The command that drives threads for a Temporal cluster."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.commands.options import Db


def worker(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="A checkout of the project.")] = ".",
    temporal: Annotated[
        str | None, typer.Option("--temporal", metavar="HOST:PORT", help="By default, STUDIO_TEMPORAL.")
    ] = None,
    db: Db = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Threads at a time.")] = 32,
) -> None:
    """Drive the threads that are handed to Temporal.

    Start as many as you like, each with the same database. On SIGTERM or Ctrl-C, the running nodes finish
    and other workers go on.

    Examples:
      studio worker --temporal localhost:7233 --db postgresql://studio@db/studio
      studio worker /srv/project --concurrency 100
    """
    from studio.cli.handlers import worker as handler

    handler.worker(folder, db, temporal, concurrency)
