"""The `http` node: one recorded request, which `http_exchange` makes.

Its templates may read `env.NAME`. What is stored and shown has `[NAME]` in the value's place.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path

from studio.agents.loading import aload
from studio.agents.places import connection_places
from studio.agents.registry import AgentRegistry
from studio.engine.background import on_network_loop
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor
from studio.engine.values import State
from studio.errors import ExpressionError
from studio.graph.expressions.templates import render, render_json
from studio.graph.fields import Json
from studio.graph.kinds import HttpNode
from studio.graph.model import Graph
from studio.secrets import Variables, redact, redact_json


class HttpExecutor(Executor):
    is_async = True

    def __init__(self, node: HttpNode, graph: Graph, registry: AgentRegistry) -> None:
        self._node, self._folder = node, graph.folder

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json] | None:
        node = self._node
        recorded = attempt.call("http", node.method)
        if not recorded.done:
            await aload(_load_client)
            body, shown = await self._request(state)
            await recorded.afinish(redact_json(body), request={"method": node.method, "url": shown})
        return {node.into: recorded.result} if node.into else None

    async def _request(self, state: State) -> tuple[Json, str]:
        """The reply, and the url as it may be shown."""
        from studio.nodes.http_exchange import HttpError, exchange

        node, environment = self._node, _Environment(self._folder)
        values = ChainMap({"env": environment}, state)
        url = render(node.url or "", values).strip()
        shown = environment.masked(url)
        headers = {name: render(value, values).strip() for name, value in node.headers.items()}
        body = render_json(node.json_, values)
        try:
            async with connection_places().one():
                return await on_network_loop(exchange(node, url, headers, body)), shown
        except HttpError as error:
            raise HttpError(f"{node.method} {shown}: {redact(str(error))}") from None


class _Environment(Mapping[str, str]):
    """The environment's variables, which a template can read by name but not list."""

    def __init__(self, folder: Path) -> None:
        self._variables = Variables(folder)
        self._read: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if (value := self._variables.secret(str(name))) is None:
            raise ExpressionError(f"{name} is not set. Set it in the environment or in the project's .env.")
        self._read[value] = name
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def masked(self, text: str) -> str:
        """Hide the values that were read, even those too short for `redact`."""
        for value in sorted(self._read, key=len, reverse=True):
            text = text.replace(value, f"[{self._read[value]}]")
        return redact(text)


def _load_client() -> None:
    from studio.agents.connections import rehearse

    rehearse()
