"""The route that tells a load balancer or a supervisor whether the server can take work."""

from __future__ import annotations

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel
from starlette.types import Scope

from studio.web.api.wire import JsonResponse, TheStudio

router = APIRouter(tags=["Health"])
_METHODS = ["GET", "HEAD"]


class Health(BaseModel):
    status: Literal["ok", "draining", "unavailable"]


def is_probe(scope: Scope) -> bool:
    """Whether a request is for this route, which needs no token and so may tell nothing private."""
    return scope.get("method") in _METHODS and scope["raw_path"] in (b"/health", b"/api/health")


@router.api_route("/health", methods=_METHODS, include_in_schema=False)
@router.head("/api/health", include_in_schema=False)
@router.get(
    "/api/health",
    response_model=Health,
    responses={503: {"model": Health, "description": "The server drains, or its database fails."}},
    openapi_extra={"security": []},
)
async def read_health(studio: TheStudio) -> Response:
    """Needs no token, and answers under any host name. It is also at /health."""
    status = "draining" if studio.is_draining else "unavailable" if studio.feed.trouble else "ok"
    return JsonResponse({"status": status}, 200 if status == "ok" else 503, {"Cache-Control": "no-store"})
