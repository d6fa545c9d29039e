"""Which tokens may use each route. One that declares nothing is for those who may change everything."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import unquote

from fastapi import Request

from studio.errors import Forbidden
from studio.service.rights import NO_RIGHT, Action
from studio.service.studio import Studio
from studio.web.callers import caller_of

T = TypeVar("T")

_declared: dict[object, tuple[Action, ...]] = {}


def open_to(*actions: Action) -> Callable[[T], T]:
    """Opens a route to callers who may do one of these, to the thread or the graph that its path names.

    The route itself must filter what it lists, and ask about whatever else the request names.
    """

    def declare(endpoint: T) -> T:
        _declared[endpoint] = actions
        return endpoint

    return declare


async def check(request: Request, endpoint: object) -> None:
    caller, actions = caller_of(request), _declared.get(endpoint, ("change",))
    if caller.may("change"):
        return
    if not caller.may_ever(*actions):
        raise Forbidden(NO_RIGHT)
    if request.path_params.keys() & {"thread_id", "path"}:
        graph, owner = await asyncio.to_thread(_named, request.app.state.studio, request.path_params)
        if not any(caller.may(action, graph, owner) for action in actions):
            raise Forbidden(NO_RIGHT)


def _named(studio: Studio, parameters: dict[str, str]) -> tuple[str, str | None]:
    """The graph that a route's path leads to, and the owner if that is by way of a thread."""
    if "thread_id" not in parameters:
        return studio.project.graph_path(unquote(parameters["path"])), None
    thread = studio.threads.summary(unquote(parameters["thread_id"]))
    return thread.graph, thread.owner
