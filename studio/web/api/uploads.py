"""The route that takes a file, and gives the value that stands for it in an input, an answer or an edit."""

from __future__ import annotations

import asyncio

from fastapi import HTTPException, Request, Response
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from studio.engine.files import MAX_FILE_BYTES
from studio.errors import FileTooLarge, InputError
from studio.store.files import StoredFiles
from studio.text.file_names import media_type_given, plain_name
from studio.web.api.access import open_to
from studio.web.api.shapes import File
from studio.web.api.wire import JsonResponse, TheCaller, TheStudio, new_router

MAX_BODY_BYTES = MAX_FILE_BYTES + 2**16  # with room for the form around the file
TOO_LARGE = (
    f"The file is over {MAX_FILE_BYTES // 10**6} MB, the limit for a file. Split it, or make it smaller."
)

_FORM = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}

router = new_router("Files")


def is_upload(scope: Scope) -> bool:
    return (scope["method"], scope["path"]) == ("POST", "/api/files")


@router.post("/files", response_model=File, status_code=201, openapi_extra=_BODY)
@open_to("start", "answer")
async def upload_file(studio: TheStudio, caller: TheCaller, request: Request) -> Response:
    """Store a file. It is kept for a week, or for as long as a thread uses it."""
    studio.admission.admit_request(caller)
    try:
        async with request.form() as form:
            if len(files := form.getlist("file")) != 1 or not isinstance(file := files[0], UploadFile):
                raise InputError(
                    'Send one file, as multipart/form-data in the field "file": curl -F file=@scan.pdf'
                )
            name = plain_name(file.filename or "")
            media_type = media_type_given(name, file.content_type or "")
            stored = StoredFiles(studio.database, by=caller.uploader)
            return JsonResponse(await asyncio.to_thread(stored.save, file.file, name, media_type), 201)
    except FileTooLarge:
        raise HTTPException(413) from None
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
