"""The route that lists pauses across all threads."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query, Response

from studio.web.api.access import open_to
from studio.web.api.shapes import Asking, Page, Pause
from studio.web.api.wire import JsonResponse, Limit, Offset, TheCaller, TheStudio, new_router

router = new_router("Pauses")


@router.get("/pauses", response_model=Page[Asking])
@open_to("answer", "view")
def list_pauses(
    studio: TheStudio,
    caller: TheCaller,
    settled: Annotated[bool, Query(description="Past answers and expiries instead, newest first.")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """What waits for a person in any thread, oldest first."""
    reach = caller.reach("answer" if caller.may("answer") else "view")
    found = studio.threads.inbox(settled=settled, limit=limit, offset=offset, reach=reach)
    total = studio.threads.inbox_size(settled=settled, reach=reach)
    return JsonResponse(
        {"items": [Asking.of(each, **Pause.of(each.pause)) for each in found], "total": total}
    )
