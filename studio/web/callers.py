"""Who makes a request, as the guard has found."""

from __future__ import annotations

from starlette.requests import HTTPConnection

from studio.service.rights import Caller

SCOPE_KEY = "studio.caller"


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller = request.scope[SCOPE_KEY]
    return caller
