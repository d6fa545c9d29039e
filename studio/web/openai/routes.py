"""The routes under /v1."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from studio.errors import Conflict, InputError, NotFound, StudioError
from studio.graph.fields import Json
from studio.runtime.inputs import thread_name
from studio.service.replies.intake import Intake
from studio.service.replies.offers import Offer, offers
from studio.service.replies.replies import Unfinished
from studio.service.replies.turn import Turn
from studio.service.rights import Caller
from studio.service.studio import Studio
from studio.store.files import StoredFiles
from studio.store.listing import Summary
from studio.text.wording import quoted
from studio.web.api.wire import JsonResponse, json_body
from studio.web.callers import caller_of
from studio.web.openai.asking import Asked, Message
from studio.web.openai.completion import THREAD_HEADER, Completion
from studio.web.openai.errors import Refusal

_ROUTES = "GET /v1/models and POST /v1/chat/completions"


def openai_app(studio: Studio) -> Starlette:
    models, chat = _Models(studio), _Chat(studio)
    routes = [
        Route("/v1/models", models.every),
        Route("/v1/models/{path:path}", models.one),
        Route("/v1/chat/completions", chat.complete, methods=["POST"]),
    ]
    app = Starlette(
        routes=routes,
        exception_handlers=dict.fromkeys((Refusal, StudioError, HTTPException, Exception), _refuse),
    )
    app.router.redirect_slashes = False
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            refusal = error
        case StudioError():
            refusal = Refusal.of(error)
        case HTTPException(status_code=404 | 405):
            route = f"{request.method} {request.url.path:.200}"
            refusal = Refusal(error.status_code, f"There is no route {route}. There are {_ROUTES}.")
        case HTTPException():
            refusal = Refusal(error.status_code, error.detail)
        case _:
            refusal = Refusal(500, "Graph Studio met an error of its own. Its output has the details.")
    return refusal.response()


def _no_model(path: str) -> Refusal:
    message = f"There is no model {quoted(path)}. Give a graph's path, as GET /v1/models lists them."
    return Refusal(404, message, "model_not_found", param="model")


class _Models:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio

    def every(self, request: Request) -> Response:
        return JsonResponse({"object": "list", "data": self._listed(caller_of(request))})

    def one(self, request: Request) -> Response:
        path = request.path_params["path"]
        for model in self._listed(caller_of(request)):
            if model["id"] == path:
                return JsonResponse(model)
        raise _no_model(path)

    def _listed(self, caller: Caller) -> list[dict[str, Json]]:
        return [
            {
                "id": offer.path,
                "object": "model",
                "created": int(offer.modified),
                "owned_by": "graph-studio",
                "name": offer.name,  # which chat apps show, if it is there
                "description": offer.graph and offer.graph.description,
            }
            for offer in offers(self._studio.project, self._studio.python_graphs)
            if caller.may("list graphs", offer.path) and _may_take_messages(offer)
        ]


def _may_take_messages(offer: Offer) -> bool:
    try:
        return offer.graph is None or bool(Intake.of(offer.graph))
    except InputError:
        return False


class _Chat:
    def __init__(self, studio: Studio) -> None:
        self._studio, self._replies = studio, studio.replies

    async def complete(self, request: Request) -> Response:
        caller = caller_of(request)
        caller.require("start")
        asked = await asyncio.to_thread(Asked.read, await json_body(request))
        named = request.headers.get(THREAD_HEADER)
        turn = await self._turn(caller, asked, thread_name(unquote(named)) if named else None)
        return await Completion(self._replies, caller, asked, turn).response()

    async def _turn(self, caller: Caller, asked: Asked, thread_id: str | None) -> Turn:
        if self._studio.is_draining:
            raise Refusal(503, "The server is shutting down, so nothing was started.", retry_after=1)
        try:
            path = await self._studio.runs.startable(caller, asked.model)
            graph = await self._studio.runs.graph(path)
        except InputError:
            raise _no_model(asked.model) from None
        if thread_id is not None and (thread := await self._thread(thread_id)) is not None:
            return await self._next_turn(caller, asked, path, thread)
        if thread_id is not None and not asked.messages:
            raise Refusal(404, f"There is no thread {quoted(thread_id)}. To start it, send a message.")
        if not asked.new:
            raise Refusal(400, "messages: End them with a message from the user.", param="messages")
        await self._studio.admission.require_room(caller, path, "openai")
        given = asked.messages if Intake.of(graph).conversation else asked.new[-1:]
        messages = await self._stored(caller, given)
        return await self._replies.start(caller, path, messages, via="openai", thread_id=thread_id)

    async def _next_turn(self, caller: Caller, asked: Asked, path: str, thread: Summary) -> Turn:
        """With no new message, it is the thread's last turn that is asked for."""
        caller.require("continue", thread.graph, thread.owner)
        if not asked.new:
            return await self._replies.last_turn(caller, thread.thread_id)
        await self._studio.admission.require_room(caller, path, "openai")
        messages, history = await self._stored(caller, asked.new), None
        if thread.status != "completed":  # if it is the first turn that failed, the history goes with it
            history = await self._stored(caller, asked.messages)
        try:
            return await self._replies.go_on(caller, path, thread.thread_id, messages, first=history)
        except Conflict as error:
            code = "thread_unfinished" if isinstance(error, Unfinished) else None
            raise Refusal(409, f"{error} Your message was not added.", code) from None

    async def _thread(self, thread_id: str) -> Summary | None:
        try:
            return await asyncio.to_thread(self._studio.threads.summary, thread_id)
        except NotFound:
            return None

    async def _stored(self, caller: Caller, messages: Sequence[Message]) -> list[dict[str, Json]]:
        files = StoredFiles(self._studio.database, by=caller.uploader)
        return await asyncio.to_thread(lambda: [each.stored(files) for each in messages])
