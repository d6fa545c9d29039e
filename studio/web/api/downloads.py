"""Gives a stored file's bytes back, always as a download."""

from __future__ import annotations

import asyncio
import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Header, Path, Query, Response
from fastapi.responses import StreamingResponse

from studio.errors import Forbidden, NotFound
from studio.graph.file_values import FileValue
from studio.service.file_rights import may_read_file
from studio.service.rights import NO_RIGHT
from studio.text.file_names import plain_name
from studio.web.api.access import open_to
from studio.web.api.wire import TheCaller, TheStudio, new_router

SHA256 = "^[0-9a-f]{64}$"
# Anyone may have made the file, so it must never run as a page or a script of this origin.
STORED_FILE_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, max-age=31536000, immutable",
}
_BYTES = "application/octet-stream"
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The file's bytes.", "content": {_BYTES: {}}},
    304: {"description": "The client has them already."},
}

router = new_router("Files")


@router.get("/files/{sha256}", response_class=Response, responses=_RESPONSES)
@open_to("read", "answer")
async def download_file(
    studio: TheStudio,
    caller: TheCaller,
    sha256: Annotated[str, Path(pattern=SHA256, description="From the file's value.")],
    name: Annotated[str, Query(max_length=1000, description="The name to save it under.")] = "",
    if_none_match: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """A file's bytes."""
    if not await asyncio.to_thread(may_read_file, studio.database, caller, sha256):
        raise Forbidden(NO_RIGHT)
    if (size := await asyncio.to_thread(studio.files.size_of, sha256)) is None:
        raise NotFound(
            f"No file with the SHA-256 {sha256} is stored. It goes with the last thread that uses it."
        )
    file = FileValue(name=plain_name(name or sha256), media_type=_BYTES, size=size, sha256=sha256)
    headers = {**STORED_FILE_HEADERS, "ETag": f'"{sha256}"', "Content-Disposition": _attachment(file["name"])}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    headers["Content-Length"] = str(size)  # by which a client notices a download that is cut short
    chunks = await asyncio.to_thread(studio.files.chunks, file)
    return StreamingResponse(chunks, media_type=_BYTES, headers=headers)


def _attachment(name: str) -> str:
    """RFC 6266, with a plain name for clients that read no other, such as `curl -OJ`."""
    plain = re.sub(r'[^ -~]|["%;]', "_", name)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
