"""`serve`: its project and its log."""

from __future__ import annotations

import os

from studio.cli.project import existing_folder
from studio.cli.service_log import start_log
from studio.errors import InputError
from studio.service.cluster.settings import Settings


def serve(
    folder: str | None,
    *,
    host: str,
    port: int | None,
    public_url: str | None,
    concurrency: int | None,
    rate_limit: int | None,
    queue_limit: int | None,
    db: str | None,
    temporal: str | None,
) -> None:
    # `studio NAME` opens a folder, so whoever has a project called "serve" may well mean that.
    if folder is None and os.path.isdir(os.path.join("serve", ".studio")):
        raise InputError(
            '"serve" is both a command and a project here. Open that project with `studio edit serve`, '
            "serve it with `studio serve serve`, or serve this folder with `studio serve .`"
        )
    project = existing_folder("." if folder is None else folder)
    if concurrency is not None and Settings.given(temporal):
        raise InputError(
            "With Temporal, the runs are not on this server. Give --concurrency to each `studio worker`."
        )
    from studio.web.server import serve_unattended

    start_log()
    serve_unattended(
        project,
        host=host,
        port=port,
        public_url=public_url,
        concurrency=concurrency,
        rate_limit=rate_limit,
        queue_limit=queue_limit,
        db=db,
        temporal=temporal,
    )
