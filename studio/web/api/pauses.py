"""The route that lists pauses across all threads."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Response

from studio.web.api.shapes import Asking, Page, Pause
from studio.web.api.wire import JsonResponse, Limit, Offset, TheStudio, new_router

router = new_router("Pauses")


@router.get("/pauses", response_model=Page[Asking])
def list_pauses(
    studio: TheStudio,
    settled: Annotated[bool, Query(description="Past answers and expiries instead, newest first.")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """What waits for a person in any thread, oldest first."""
    found = studio.threads.inbox(settled=settled, limit=limit, offset=offset)
    total = studio.threads.inbox_size(settled=settled)
    return JsonResponse(
        {"items": [Asking.of(each, **Pause.of(each.pause)) for each in found], "total": total}
    )
