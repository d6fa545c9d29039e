"""Where a run is shown."""

from __future__ import annotations

from urllib.parse import urlencode


def run_address(thread_id: str, step: int | None = None) -> str:
    """Leads to the run in its graph's editor or, if there is no such file, on the graph that it ran."""
    return "/run?" + urlencode({"thread": thread_id} | ({} if step is None else {"step": str(step)}))
