"""One attempt to post a notification. Its error holds nothing of the url, the headers or the link."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Mapping
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import httpx2

from studio.agents.exchange import as_text
from studio.agents.failures import lack_of_files
from studio.agents.network.connections import borrowed
from studio.agents.network.environment import Environment, header_fault, render_headers
from studio.agents.network.places import connection_places
from studio.agents.network.proxies import proxy_trouble
from studio.engine.background import call_off_loop, on_network_loop
from studio.errors import ExpressionError, StudioError
from studio.graph.expressions.operations import excerpt
from studio.graph.expressions.templates import render, render_json
from studio.graph.fields import Json
from studio.graph.notify import Notify
from studio.nodes.http_replies import HttpError, read
from studio.runtime.notify import slack
from studio.store.codec import dumps

ID_HEADER = "Webhook-Id"

_DEFAULT_BODY = {
    "text": "{{ message }}{% if link %} {{ link }}{% endif %}",
    **{name: f"{{{{ {name} }}}}" for name in ("event", "message", "link", "graph", "thread_id")},
}
_SHORTEST_SECRET = 6
_MOST_QUOTED = 200

# The client logs each request's url, which a script that logs at the level INFO would then show.
_is_posting = ContextVar("studio_is_posting", default=False)
logging.getLogger("httpx2").addFilter(lambda record: not _is_posting.get())


@dataclass(frozen=True)
class Notification:
    id: str
    entry: Notify
    folder: Path  # the graph's, from which `.env` is looked for
    values: dict[str, str]  # what the templates read, but for `env`


class NotDelivered(StudioError):
    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


async def post(notification: Notification, seconds: float) -> None:
    """Raises `NotDelivered`."""
    request = await call_off_loop(_Request, notification)
    async with connection_places().one():
        await on_network_loop(request.send(seconds))


class _Request:
    def __init__(self, notification: Notification) -> None:
        entry, self._environment = notification.entry, Environment(notification.folder)
        values = {**notification.values, "env": self._environment}
        self._secrets = [notification.values["link"].rpartition("/")[2]]
        try:
            self._url = render(entry.url or "", values).strip()
            self._secrets += [self._url, unquote(self._url)]
            if not self._url.lower().startswith(("http://", "https://")):
                raise ExpressionError("The url must start with http:// or https://.")
            own = render_headers(entry.headers, values)
            self._secrets += own.values()
            if fault := header_fault(own):
                raise ExpressionError(fault)
            self._headers = httpx2.Headers({"Content-Type": "application/json", ID_HEADER: notification.id})
            self._headers.update(own)
            self._body = dumps(_body(entry, values, slack.is_slack(self._url))).encode()
        except StudioError as error:
            cause = str(error).replace(excerpt(entry.url or ""), "The url")
            raise NotDelivered(self._environment.masked(cause)) from None
        except ValueError:
            raise NotDelivered("The url is not valid. Check it.") from None

    async def send(self, seconds: float) -> None:
        """A redirect is not followed, since most would turn the request into a GET that seems to succeed."""
        _is_posting.set(True)  # for this task alone
        try:
            async with asyncio.timeout(seconds), borrowed(self._url, repeatable=False) as client:
                request = client.build_request("POST", self._url, headers=self._headers, content=self._body)
                async with aclosing(await client.send(request, stream=True)) as response:
                    if not response.is_success:
                        await read(response, "any")
        except HttpError as error:
            raise self._refusal(error.details) from None
        except TimeoutError:
            raise NotDelivered(f"The receiver did not answer within {seconds:g} seconds.") from None
        except httpx2.ConnectError as error:
            cause = lack_of_files(error) or proxy_trouble(error)
            said = self._masked(str(error))
            raise NotDelivered(cause or f"There is no connection ({said}). Check the url.") from None
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            raise NotDelivered("The url is not valid. Check it.") from None
        except httpx2.HTTPError as error:
            said = self._masked(str(error)) or type(error).__name__
            raise NotDelivered(f"The request broke off ({said}).") from None

    def _refusal(self, details: Mapping[str, Json]) -> NotDelivered:
        status, body = details["status"], details.get("body")
        said = "" if body is None else " ".join(self._masked(as_text(body)).split())[:_MOST_QUOTED]
        advice = ""
        if status < 400:
            advice = " Redirects are not followed: check the url."
        elif status < 500 and status not in (408, 425, 429):
            advice = " Check the url, the headers and the json."
        message = f"The receiver answered {status}{f' ({said})' if said else ''}.{advice}"
        return NotDelivered(message, status, details.get("retry_after", 0))

    def _masked(self, text: str) -> str:
        """A receiver may quote any part of the request, and any part of a url may be its secret."""
        text = self._environment.masked(text)
        parts = {part for secret in self._secrets for part in re.split(r"[/?&=:@# ]", secret)}
        for part in sorted(parts, key=len, reverse=True):
            if len(part) >= _SHORTEST_SECRET:
                text = text.replace(part, "[hidden]")
        return re.sub(r"\[hidden\](/\[hidden\])+", "[hidden]", text)


def _body(entry: Notify, values: dict[str, Json], is_slack: bool) -> Json:
    """Values are made inert before a template reads them, so that its own markup still works."""
    template = _DEFAULT_BODY if entry.json_ is None else entry.json_
    inert = values | {name: slack.inert(values[name]) for name in ("message", "graph", "thread_id")}
    if is_slack or not isinstance(template, Mapping):
        return render_json(template, inert if is_slack else values)
    return {
        render(str(key), values): render_json(part, inert if key in slack.MARKED_UP else values)
        for key, part in template.items()
    }
