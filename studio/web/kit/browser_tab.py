"""Which tab of which browser the running code acts for."""

from __future__ import annotations

from contextlib import suppress

from nicegui import Client
from nicegui.slot import Slot


def current_page() -> Client | None:
    """`None` in a request to the API, or in the server's own work."""
    with suppress(IndexError, RuntimeError):
        return Slot.get_stack()[-1].parent.client
    return None


def current_tab() -> str | None:
    """An id that outlasts a reload. A page has it from when it first connects."""
    if (page := current_page()) is None:
        return None
    if page.tab_id:  # which the page forgets while it is disconnected
        page.storage["tab"] = page.tab_id
    return page.storage.get("tab")
