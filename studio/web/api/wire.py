"""What the API's routes share: checks on request bodies, parameter types, and the JSON response."""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Callable, Collection, Coroutine, Iterable
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from starlette.requests import ClientDisconnect

from studio.engine.values import MAX_VALUE_DEPTH, MAX_VALUE_SIZE
from studio.errors import InputError, did_you_mean
from studio.graph.fields import Json
from studio.service.rights import Caller
from studio.service.studio import Studio
from studio.store.codec import dumps
from studio.text.strict_json import parse_json
from studio.text.wording import quoted
from studio.web.api import access
from studio.web.callers import caller_of

MAX_BODY_BYTES = 32 * 1024 * 1024
MAX_COUNT = 2**31 - 1
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


async def _studio(request: Request) -> Studio:
    studio: Studio = request.app.state.studio
    return studio


async def _caller(request: Request) -> Caller:
    return caller_of(request)


TheCaller = Annotated[Caller, Depends(_caller)]
TheStudio = Annotated[Studio, Depends(_studio)]
ThreadId = Annotated[str, Path(description="The thread's id."), AfterValidator(lambda text: unquote(text))]
GraphPath = Annotated[
    str, Path(description="Relative to the project folder."), AfterValidator(lambda text: unquote(text))
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Offset = Annotated[int, Query(ge=0, le=MAX_COUNT, description="How many items to skip.")]


class JsonResponse(JSONResponse):
    """A JSON response that can hold any value of a thread, even a lone surrogate or a huge integer."""

    def render(self, content: Any) -> bytes:
        return dumps(content).encode()


def new_router(tag: str) -> APIRouter:
    return APIRouter(route_class=_CheckedRoute, tags=[tag])


class _CheckedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = [
            field.alias
            for field in get_flat_params(self.dependant)
            if not isinstance(field.field_info, params.Path | params.Header)
        ]
        fields = getattr(self.body_field and self.body_field.field_info.annotation, "model_fields", ())
        reads_own_body = "requestBody" in (self.openapi_extra or ())

        async def checked(request: Request) -> Response:
            await access.check(request, self.endpoint)
            _refuse_unknown(
                "query parameter", (name for name in request.query_params if name != "token"), parameters
            )
            if request.method in ("POST", "PATCH") and not reads_own_body:
                body = await json_body(request)
                _refuse_unknown("field", body, fields)
                request = _ParsedRequest(request, body)
            return await handle(request)

        return checked


def _refuse_unknown(noun: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse an unknown name. It is likely misspelled, and ignoring a filter would give a wrong answer."""
    if (name := next((each for each in given if each not in known), None)) is not None:
        advice = f"{did_you_mean(name[:80], known)} It takes {', '.join(known) or 'none'}."
        raise InputError(f"This route has no {noun} {quoted(name)}.{advice}")


class _ParsedRequest(Request):
    """A request whose body is already parsed as JSON, under any Content-Type, so that `curl -d` works."""

    def __init__(self, request: Request, value: Json) -> None:
        others = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        return b"{}"  # FastAPI only checks that there is a body

    async def json(self) -> Json:
        return self._value


async def json_body(request: Request) -> Json:
    """The object in the body. Raises `HTTPException` unless it is JSON that can be stored."""
    try:
        return await asyncio.to_thread(_parse, await request.body())
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None


def _parse(body: bytes) -> Json:
    try:
        value = parse_json(body) if body.strip() else {}
        if not isinstance(value, dict):
            raise ValueError("It must be an object")
        _check_storable(value)
    except ValueError as error:
        reason = str(error).partition("; use sys.")[0]
        raise HTTPException(400, f"The body cannot be read as JSON. {reason}.") from None
    return value


def _check_storable(body: Json) -> None:
    level = [body]
    for _ in range(MAX_VALUE_DEPTH):
        inner: list[Json] = []
        for value in level:
            if isinstance(value, str):
                if _UNSTORABLE.search(value):
                    raise ValueError("A text in it holds a NUL or half a surrogate pair")
            elif isinstance(value, list | dict):
                if 8 * len(value) > MAX_VALUE_SIZE:  # at once, rather than after a look at each item
                    raise ValueError(f"A value in it is over the limit of {MAX_VALUE_SIZE // 10**6} MB")
                inner += value
                inner += value.values() if isinstance(value, dict) else ()
            elif value is not None and abs(value) > sys.float_info.max:
                raise ValueError("A number in it is too large")
        if not (level := inner):
            return
    raise ValueError(f"It is nested more than {MAX_VALUE_DEPTH} deep")
