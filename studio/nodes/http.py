"""The `http` node: one recorded request, which `http_exchange` makes.

Its templates may read `env.NAME`. What is stored and shown has `[NAME]` in the value's place.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from studio.agents.exchange import as_text
from studio.agents.loading import aload
from studio.agents.network.environment import Environment, render_headers
from studio.agents.network.places import connection_places
from studio.agents.recordings.hiding import Placeholders, shown_address, shown_data
from studio.agents.recordings.lookup import Lookup, looked_up
from studio.agents.recordings.recording import Asked, Failure
from studio.agents.registry import AgentRegistry
from studio.engine.background import call_off_loop, on_network_loop
from studio.engine.node_api import NodeAttempt, RecordedCall
from studio.engine.plan import Executor
from studio.engine.values import State
from studio.errors import ExpressionError
from studio.graph.expressions.templates import render, render_json, template_names, templates_in
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode
from studio.graph.model import Graph
from studio.secrets import redact, redact_json

_Pairs = list[tuple[str, str]]
_SHORT = 2_000  # characters of a body that the journal keeps, for showing how a later request differs
_VARIABLE = re.compile(r"\benv\W+(\w+)")
_PRINTED = re.compile(r"\{\{\s*env\.\w+\s*\}\}")


class HttpExecutor(Executor):
    is_async = True

    def __init__(self, node: HttpNode, graph: Graph, registry: AgentRegistry) -> None:
        self._node, self._folder = node, graph.folder
        channel = graph.state.get(node.into or "")
        self._wanted = "any" if channel is None else "file" if channel.holds_files else channel.type

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json] | None:
        node = self._node
        # A failure is a call of its own, or a resume would take it for the reply.
        recorded, failed = attempt.call("http", node.method), attempt.call("http", f"{node.method} failed")
        if not recorded.done:
            async with looked_up(attempt, partial(self._described, state, attempt)) as lookup:
                if (found := lookup.found) is None:
                    await aload(_load_client)
                    await self._request(state, attempt, lookup, recorded, failed)
                else:
                    request = {"method": node.method, "url": found.request.get("url", "")}
                    await lookup.reuse(failed if found.failure else recorded, request)
                    if found.failure:  # with no server to spare, there is no `retry_after`
                        raise _error(request, found.reply, without="retry_after")
        return {node.into: recorded.result} if node.into else None

    async def _request(
        self, state: State, attempt: NodeAttempt, lookup: Lookup, recorded: RecordedCall, failed: RecordedCall
    ) -> None:
        from studio.nodes.http_downloads import Download
        from studio.nodes.http_exchange import Content, exchange
        from studio.nodes.http_replies import HttpError

        node, environment = self._node, Environment(self._folder)
        values, mask = ChainMap({"env": environment}, state), environment.masked
        url, query = render(node.url or "", values).strip(), _pairs(node.query, values)
        shown = _with_query(mask(url), [(mask(name), mask(value)) for name, value in query], safe="[]")
        request, headers = {"method": node.method, "url": shown}, render_headers(node.headers, values)
        content = Content(json=render_json(node.json_, values))
        if node.form:
            content = Content(urlencode(_pairs(node.form, values)), "application/x-www-form-urlencoded")
        elif node.body is not None:
            content = Content(render(node.body, values), "text/plain; charset=utf-8")
        try:
            async with connection_places().one():
                lookup.begin()
                sent = exchange(node, _with_query(url, query), headers, content, self._wanted)
                body = await on_network_loop(sent)
        except HttpError as error:
            refusal = {"message": redact(str(error)), "details": error.details}
            failure = _kind_of(error.details.get("status"))
            refusal = await lookup.finish(failed, refusal, request, failure=failure)
            raise _error(request, refusal) from None
        if isinstance(body, Download):
            await lookup.finish(recorded, await call_off_loop(body.save, attempt.files), request)
        else:
            await lookup.finish(recorded, redact_json(body), request)

    def _described(self, state: State, attempt: NodeAttempt) -> Asked:
        node, variables = self._node, Placeholders()
        values = ChainMap({"env": variables}, state)
        templates = [node.url, node.query, node.headers, node.json_, node.form, node.body]
        try:
            url = _with_query(render(node.url or "", values).strip(), _pairs(node.query, values), safe="[]")
            parts: dict[str, Json] = {
                "headers": sorted(render_headers(node.headers, values).items()),
                "json": None if node.json_ is None else [render_json(node.json_, values)],
                "form": urlencode(_pairs(node.form, values), safe="[]"),
                "body": render(node.body or "", values),
            }
            # What these give with a placeholder says nothing of what they give with the variable.
            unknown = [it for it in templates_in(templates) if _VARIABLE.search(_PRINTED.sub("", it))]
            unknown = [it for it in unknown if "env" in template_names(it)]
            parts["templates"] = unknown
        except ExpressionError:  # as when it takes a variable's value apart
            url, parts, unknown = node.url or "", {"templates": templates}, list(templates_in(templates))
        read = sorted({name for each in unknown for name in template_names(each)})
        parts["state"] = [[name, state.get(name)] for name in read]
        for name in _VARIABLE.findall(" ".join(unknown)):
            variables.get(name)
        parts |= {"method": node.method, "url": url, "read_as": self._wanted if node.into else None}
        # Hiding credentials is slow, and only a recording shows a long text.
        texts = {name: parts[name] for name in ("form", "body") if parts.get(name)}
        is_wanted = attempt.recorder is not None or all(len(it) <= 2 * _SHORT for it in texts.values())
        content = {name: shown_address(text) for name, text in texts.items() if is_wanted}
        content |= {"json": shown_data(parts["json"][0])} if parts.get("json") else {}
        shown: dict[str, Json] = {"headers": sorted(node.headers)} if node.headers else {}
        shown |= content if len(as_text(content)) <= _SHORT else {}
        bulky = {"url": shown_address(url), **content}
        return Asked("http", node.method, parts, shown, bulky, variables.checks(self._folder))


def _kind_of(status: int | None) -> Failure:
    if status is None or status in (401, 403):  # a mended key makes no other request
        return "doubtful"
    return "passing" if status >= 500 or status in (408, 425, 429) else "lasting"


def _error(request: Json, refusal: Json, without: str = "") -> Exception:
    from studio.nodes.http_replies import HttpError

    details = {name: value for name, value in refusal["details"].items() if name != without}
    return HttpError(f"{request['method']} {request['url']}: {refusal['message']}", **details)


def _pairs(fields: Mapping[str, Json], values: Mapping[str, Any]) -> _Pairs:
    """A query's or a form's fields. A list repeats its name, and a null is left out."""
    return [
        (name, as_text(item))
        for name, value in render_json(fields, values).items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item is not None
    ]


def _with_query(url: str, pairs: _Pairs, safe: str = "") -> str:
    """The url's own parameters stay as they were written, since a signature may cover them."""
    if not pairs:
        return url
    url = url.partition("#")[0]
    separator = "?" if "?" not in url else "" if url.endswith(("?", "&")) else "&"
    return url + separator + urlencode(pairs, safe=safe, quote_via=quote)


def _load_client() -> None:
    import studio.nodes.http_exchange  # noqa: F401
    from studio.agents.network.connections import rehearse

    rehearse()
