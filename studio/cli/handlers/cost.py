"""`cost`: report what model calls cost. It runs no user code and creates no store."""

from __future__ import annotations

from collections.abc import Sequence

from studio.cli.project import Project
from studio.cli.terminal import Terminal, styled
from studio.errors import NotFound
from studio.runtime.costs import cost_report


def cost(terminal: Terminal, db: str | None, thread_id: str | None, by: Sequence[str], as_csv: bool) -> None:
    project = Project(db)
    try:
        costs = cost_report(project.database, thread_id, by)
    except NotFound:
        raise project.no_thread(thread_id or "") from None
    terminal.document(costs.to_dict())
    terminal.result(styled(costs.to_csv().removesuffix("\n") if as_csv else str(costs)))
