"""Who may open a page, and who may drive it.

A page works on the studio that `for_page` gives it, which refuses all that the page's caller may not do. So
no event needs a check of its own, provided that it comes from that same caller.
"""

from __future__ import annotations

from collections.abc import Callable
from inspect import isawaitable
from typing import Any
from urllib.parse import parse_qs

from nicegui import Client, core

from studio.errors import Forbidden
from studio.service.limited import limited_to
from studio.service.rights import NO_RIGHT, Action
from studio.service.studio import Studio
from studio.web.callers import SCOPE_KEY, caller_of, page_caller

_ALL_GRAPHS = "This page covers all graphs, and this token is for some of them only."


def for_page(studio: Studio, *actions: Action, all_graphs: bool = False) -> Studio:
    """The studio for the page that is being built, whose caller needs one of `actions` on some graph.

    A page that cannot leave graphs out needs that on `all_graphs`.
    """
    caller = page_caller()
    if not caller.may_ever(*actions):
        raise Forbidden(NO_RIGHT)
    if all_graphs and caller.graphs is not None:
        raise Forbidden(_ALL_GRAPHS)
    return limited_to(studio, caller)


def guard_sockets() -> None:
    """Drop each message for a page that was built for another caller than the socket's."""
    handlers = core.sio.handlers["/"]
    connect = handlers["connect"]

    async def connect_to_own(sid: str, environ: dict[str, Any], auth: object = None) -> None:
        pages = parse_qs(environ.get("QUERY_STRING", "")).get("client_id", [])
        if not all(_may_drive(environ, page) for page in pages):
            # It is refused as if its page were gone, on which a tab loads that page anew.
            environ = {"QUERY_STRING": "implicit_handshake=true&client_id=none"}
        await connect(sid, environ, auth)

    for name in handlers.keys() - {"connect", "disconnect"}:
        core.sio.on(name, _only_to_own(handlers[name]))
    core.sio.on("connect", connect_to_own)


def _only_to_own(handle: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    async def checked(sid: str, message: Any) -> Any:
        if not isinstance(message, dict) or not _may_drive(
            core.sio.get_environ(sid), message.get("client_id")
        ):
            return False
        return await result if isawaitable(result := handle(sid, message)) else result

    return checked


def _may_drive(environ: dict[str, Any] | None, page_id: object) -> bool:
    page = Client.instances.get(str(page_id))
    return bool(environ and page and environ["asgi.scope"][SCOPE_KEY] == caller_of(page.request))
