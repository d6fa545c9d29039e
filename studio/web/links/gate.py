"""What a link to a pause may reach.

All that its page loads lies under the link's own address. So it needs no cookie, a browser's token plays no
part, and any number of links can be open at once.
"""

from __future__ import annotations

import asyncio
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import Scope

from studio.errors import StoreError
from studio.service import links
from studio.store.database import Database
from studio.store.pause_links import PATH
from studio.web.callers import SCOPE_KEY
from studio.web.refusals import plain_page

HEADERS = {"Referrer-Policy": "no-referrer", "Cache-Control": "no-store", "X-Robots-Tag": "noindex"}
GONE = (
    "Nothing is waiting here",
    "This link works only while its request waits for an answer. The request may have been answered, "
    "or have expired or been withdrawn. If you answered and saw no confirmation, your answer may not have "
    "been used.",
)

_PARTS_OF_ANY_PAGE = re.compile(r"/_studio/\w+\.css|/_nicegui/\d.+|/_nicegui_ws/.*")
_FILE = re.compile(r"/(?:_studio|api)/files/[0-9a-f]{64}")  # These routes ask whether the pause shows it.


def is_link(scope: Scope) -> bool:
    return bool(scope["path"].startswith(PATH))


async def admit(database: Database, request: HTTPConnection) -> Response | None:
    """A refusal, or `None` once the request is the link's, and names what lies under the link's address."""
    scope = request.scope
    secret, _, rest = scope["path"].removeprefix(PATH).partition("/")
    path = f"/{rest}" if rest else PATH + secret
    try:
        caller = await asyncio.to_thread(links.caller, database, secret)
        is_open = caller is not None and (
            not rest or await _reaches(database, caller.pause or "", scope, path)
        )
    except StoreError:  # whose message is not for strangers
        return plain_page(503, "This request cannot be opened just now", "Try the link again in a minute.")
    if not is_open:
        # A tab that has lost its socket asks why, and only a 403 makes it load this page.
        return plain_page(403 if "nicegui-check" in request.headers else 404, *GONE)
    if scope.get("method") == "HEAD" and not rest:
        return Response(media_type="text/html")
    MutableHeaders(scope=scope)["X-Forwarded-Prefix"] = PATH + secret
    scope.update({SCOPE_KEY: caller, "path": path, "raw_path": path.encode(errors="replace")})
    return None


async def _reaches(database: Database, pause: str, scope: Scope, path: str) -> bool:
    if (scope.get("method"), path) == ("POST", "/api/files"):
        return await asyncio.to_thread(links.takes_edits, database, pause)
    return bool(_PARTS_OF_ANY_PAGE.fullmatch(path) or _FILE.fullmatch(path))
