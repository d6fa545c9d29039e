"""The addresses that a token without the right to edit may reach at all. All others are shut to it.

A door asks only whether the caller may do something to any graph or thread. What lies behind it must ask
`caller_of(request)` about the graph or thread that the request names. So add a line here only for a page
or a route that does.
"""

from __future__ import annotations

import re

from starlette.types import Scope

from studio.service.rights import Action, Caller

_ANYONE: tuple[Action, ...] = ()

# For each pattern of a path, the actions of which the caller needs one. The first that matches counts.
_DOORS: dict[str, tuple[Action, ...]] = {
    # What every page loads, and its socket.
    r"/favicon\.ico|/_studio/\w+\.css|/_nicegui/.+|/_nicegui_ws/.*": _ANYONE,
    r"/api/openapi\.json": ("list graphs",),
    r"/api/.*": ("list graphs", "answer"),  # Each route says more: see api/access.py.
    r"/v1/.*": ("list graphs",),
    r"/mcp/?": ("list graphs",),
    r"/chat(/.*)?": ("start",),
    r"/": ("list graphs", "answer"),
    r"/approvals": ("answer",),
    r"/graph/.+": ("view", "start"),
    r"/runs?": ("read",),
    r"/runs/compare|/batch|/batches|/evals(/.+)?|/costs|/_studio/picture\.svg": ("view",),
    r"/_studio/files/\w+": ("read", "answer"),
}


def needs_no_token(scope: Scope) -> bool:
    """A webhook proves itself."""
    return scope.get("method") == "POST" and re.fullmatch(r"/hooks/[^/]+", scope["path"]) is not None


def admits(caller: Caller, scope: Scope) -> bool:
    matching = (actions for path, actions in _DOORS.items() if re.fullmatch(path, scope["path"], re.DOTALL))
    actions: tuple[Action, ...] = next(matching, ("change",))
    return not actions or caller.may_ever(*actions)
