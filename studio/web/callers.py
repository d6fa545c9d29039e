"""Who makes a request, as the guard has found."""

from __future__ import annotations

from nicegui import ui
from starlette.requests import HTTPConnection

from studio.service.rights import Caller

SCOPE_KEY = "studio.caller"


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller = request.scope[SCOPE_KEY]
    return caller


def page_caller() -> Caller:
    """The caller of the page that is being built or handled."""
    return caller_of(ui.context.client.request)
