"""The `http` node: one recorded request, which `http_exchange` makes.

Its templates may read `env.NAME`. What is stored and shown has `[NAME]` in the value's place.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from studio.agents.exchange import as_text
from studio.agents.loading import aload
from studio.agents.network.environment import Environment, render_headers
from studio.agents.network.places import connection_places
from studio.agents.registry import AgentRegistry
from studio.engine.background import call_off_loop, on_network_loop
from studio.engine.files import Files
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.values import State
from studio.graph.expressions.templates import render, render_json
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode
from studio.graph.model import Graph
from studio.secrets import redact, redact_json

_Pairs = list[tuple[str, str]]


class HttpExecutor(Executor):
    is_async = True

    def __init__(self, node: HttpNode, graph: Graph, registry: AgentRegistry) -> None:
        self._node, self._folder = node, graph.folder
        channel = graph.state.get(node.into or "")
        self._wanted = "any" if channel is None else "file" if channel.holds_files else channel.type

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json] | None:
        node = self._node
        recorded = attempt.call("http", node.method)
        if not recorded.done:
            await aload(_load_client)
            body, shown = await self._request(state, attempt.files)
            await recorded.afinish(body, request={"method": node.method, "url": shown})
        return {node.into: recorded.result} if node.into else None

    async def _request(self, state: State, files: Files) -> tuple[Json, str]:
        """The reply and the url, as they may be stored and shown."""
        from studio.nodes.http_downloads import Download
        from studio.nodes.http_exchange import Content, exchange
        from studio.nodes.http_replies import HttpError

        node, environment = self._node, Environment(self._folder)
        values, mask = ChainMap({"env": environment}, state), environment.masked
        url, query = render(node.url or "", values).strip(), _pairs(node.query, values)
        shown = _with_query(mask(url), [(mask(name), mask(value)) for name, value in query], safe="[]")
        headers = render_headers(node.headers, values)
        content = Content(json=render_json(node.json_, values))
        if node.form:
            content = Content(urlencode(_pairs(node.form, values)), "application/x-www-form-urlencoded")
        elif node.body is not None:
            content = Content(render(node.body, values), "text/plain; charset=utf-8")
        try:
            async with connection_places().one():
                sent = exchange(node, _with_query(url, query), headers, content, self._wanted)
                body = await on_network_loop(sent)
        except HttpError as error:
            raise HttpError(f"{node.method} {shown}: {redact(str(error))}", **error.details) from None
        if isinstance(body, Download):
            return await call_off_loop(body.save, files), shown
        return redact_json(body), shown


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
