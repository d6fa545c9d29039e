"""What the viewer fetches: a file's number of pages, their text, and their pictures.

A file that cannot be shown is an ordinary answer, `{problem}`, since the viewer asks about any file.
"""

from __future__ import annotations

import threading
from typing import Annotated

from anyio import CapacityLimiter, create_task_group, to_thread
from fastapi import FastAPI, Path, Query, Request, Response

from studio.documents import formats, isolation, pages, text
from studio.errors import StudioError, is_final
from studio.graph.file_values import FileValue
from studio.service.file_rights import may_read_file
from studio.service.rights import NO_RIGHT
from studio.service.studio import Studio
from studio.web.api.downloads import SHA256, STORED_FILE_HEADERS
from studio.web.api.wire import JsonResponse
from studio.web.callers import caller_of
from studio.web.files.labels import PREVIEWS

MOST_PREVIEWED = 300_000  # characters
_WIDEST = 4000  # pixels
_AT_ONCE = 2  # each holds a whole file in memory


def register(app: FastAPI, studio: Studio) -> None:
    turns = CapacityLimiter(_AT_ONCE)

    @app.get(PREVIEWS + "/{sha256}", include_in_schema=False)
    async def preview(
        request: Request,
        sha256: Annotated[str, Path(pattern=SHA256)],
        name: str,
        media_type: str,
        page: Annotated[int | None, Query(ge=1)] = None,
        width: Annotated[int, Query(ge=1, le=_WIDEST)] = 1400,
    ) -> Response:
        if not await to_thread.run_sync(may_read_file, studio.database, caller_of(request), sha256):
            return JsonResponse({"detail": NO_RIGHT}, 403)
        file = FileValue(name=name, media_type=media_type, size=0, sha256=sha256)
        has_left = threading.Event()

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            has_left.set()

        # Someone who has gone on to the next document must not wait for the pages of those before.
        isolation.is_abandoned.set(has_left.is_set)
        async with create_task_group() as group:
            group.start_soon(watch)
            response = await to_thread.run_sync(_answer, studio, file, page, width, has_left, limiter=turns)
            group.cancel_scope.cancel()
        return response


def _answer(
    studio: Studio, file: FileValue, page: int | None, width: int, has_left: threading.Event
) -> Response:
    if has_left.is_set():
        return Response(status_code=204)
    try:
        if (size := studio.files.size_of(file["sha256"])) is None:
            return _problem(f"{file['name']} is no longer stored, so it cannot be shown.", missing=True)
        file["size"] = size
        data = studio.files.read(file)
        if page is not None:
            picture = pages.page_image(data, file, page, width)
            kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
            return Response(picture, media_type=f"image/{kind}", headers=STORED_FILE_HEADERS)
        if formats.format_of(data, file["name"]) in ("pdf", "image"):
            return JsonResponse({"count": pages.page_count(data, file)}, headers=STORED_FILE_HEADERS)
        return JsonResponse(_texts(text.pages_of(data, file)), headers=STORED_FILE_HEADERS)
    except StudioError as error:
        return _problem(str(error), passing=not is_final(error))


def _texts(whole: list[str]) -> dict[str, object]:
    texts, room = [], MOST_PREVIEWED
    for page in whole:
        texts.append(page[:room])
        if (room := room - len(page)) <= 0:
            break
    note = f"Only the first {MOST_PREVIEWED:,} characters are shown. Download the file for the rest."
    return {"count": len(texts), "texts": texts or [""], "note": "" if texts == whole else note}


def _problem(message: str, **more: bool) -> Response:
    return JsonResponse({"problem": message, **more}, headers={"Cache-Control": "no-store"})
