"""The URL of a run's page."""

from __future__ import annotations

from urllib.parse import urlencode


def run_address(thread_id: str, step: int | None = None) -> str:
    """The URL of a run. It opens on its graph's page or, with no such file, on the graph that it ran."""
    return "/run?" + urlencode({"thread": thread_id} | ({} if step is None else {"step": str(step)}))
