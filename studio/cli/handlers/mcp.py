"""`mcp`: its project, its log and its end."""

from __future__ import annotations

import asyncio
import signal
import sys
from functools import partial

from studio.cli.project import existing_folder
from studio.cli.service_log import start_log
from studio.service.studio import Studio


def mcp(folder: str, *, db: str | None, temporal: str | None) -> None:
    project = existing_folder(folder)
    from studio.service.mcp.server import over_stdio

    start_log()
    if sys.stdin.isatty():
        print("This command is for an MCP client to start. Ctrl-D ends it.", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Python would wait for the thread that reads stdin
    asyncio.run(over_stdio(partial(Studio, project, db=db, temporal=temporal)))
