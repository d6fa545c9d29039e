"""What a run did at one node, as texts that are fit for a diff."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from studio.engine.records import CallRecord
from studio.graph.fields import START, Json
from studio.graph.files.graph_file import graph_to_data
from studio.graph.kinds import LlmNode
from studio.graph.model import Graph
from studio.graph.reply_schemas import reply_schema
from studio.runtime import versions
from studio.service.evals.course import Passage, course
from studio.service.evals.steady import steady
from studio.store import rows
from studio.store.database import Database

_SCOPES = re.compile(r"(?: #[0-9a-f]{8})+$")  # which tell a node's conversations apart, by the thread's salt
_SETTINGS = ("settings", "tools", "base_url")


@dataclass(frozen=True)
class Side:
    """A text is empty if the run has no such thing there. Of several calls, it has the first that differs."""

    thread_id: str
    step: int | None = None  # in its history, if the node finished
    input: str = ""  # of the run or of a subgraph, or a map's items
    model: str = ""
    settings: str = ""  # the agent's settings and tools, and the node's schema
    instructions: str = ""
    context: str = ""
    prompt: str = ""
    reply: str = ""
    call: str = ""  # of a tool or an HTTP node
    result: str = ""  # of that call
    error: str = ""
    writes: str = ""
    route: str = ""


Texts = dict[str, str]  # some of a side's


class RunTexts:
    def __init__(self, database: Database, thread_id: str) -> None:
        with database.read() as connection:
            row = rows.require(connection, thread_id)
            self._bundle = versions.pinned(database, connection, row)
            records = [record for _, record in rows.records(connection, row.key, kinds=rows.REPLAYED)]
        self.thread_id, self.passages = row.id, course(records)
        self.span = row.created, max([row.updated, *(record["time"] for record in records)])
        self._agents: dict[int, dict[str, Json]] = {}

    def outcome(self, passage: Passage) -> Texts:
        """All but its calls."""
        writes = _writes(passage)
        error = passage.error
        return {
            "input": writes
            if passage.node == START
            else ""
            if passage.given is None
            else _text(passage.given),
            "error": f"{error['type']}: {error['message']}" if error else "",
            "writes": "" if passage.node == START else writes,
            "route": "\n".join(
                sorted(to + (f" ({route})" if route else "") for to, _, _, route, _ in passage.moves)
            ),
        }

    def calls(self, passage: Passage) -> list[Texts]:
        """What `ctx.once` gave is left out: it is there for ids and times, and shows in what it leads to."""
        calls: list[Texts] = []
        made = (call for call in passage.calls if call["name"][0] != "once")
        for kind, group in groupby(made, lambda call: call["name"][0]):
            texts = [self._call(passage, call) for call in group]
            # A round's tools run side by side, and are stored as they finish.
            calls += sorted(texts, key=itemgetter("call")) if kind == "tool" else texts
        return calls

    def _call(self, passage: Passage, call: CallRecord) -> Texts:
        kind, name = call["name"][0], _SCOPES.sub("", call["name"][1])
        request, result = call.get("request"), call["result"]
        if kind == "http":
            return {"call": f"{name} {(request or {}).get('url', '')}", "result": _text(result)}
        if kind == "tool":
            return {"call": f"{name} {_text(request)}", "result": _text(result)}
        request, graph = request or {}, self._bundle.graph_at(passage.path)
        agent = self._agents_of(graph).get(name, {})
        settings = {key: agent[key] for key in _SETTINGS if key in agent}
        node = graph.nodes.get(passage.node)
        if isinstance(node, LlmNode) and isinstance(schema := reply_schema(graph, node), dict | str):
            settings["schema"] = schema
        files = [f"[{file['name']} #{file['sha256'][:6]}]" for file in request.get("files", ())]
        asks = [f"Calls {each['name']} {_text(each['arguments'])}" for each in result.get("tool_calls", ())]
        return {
            "model": _text(request.get("fallback") or agent.get("model", name)),
            "settings": _text(settings) if settings else "",
            "instructions": agent.get("instructions") or request.get("instructions", ""),
            "context": request.get("context", ""),
            "prompt": "\n".join([request.get("prompt", ""), *files]),
            "reply": "\n".join(filter(None, [result.get("content"), *asks])),
        }

    def _agents_of(self, graph: Graph) -> dict[str, Json]:
        if id(graph) not in self._agents:
            self._agents[id(graph)] = graph_to_data(graph, lenient=True).get("agents", {})
        return self._agents[id(graph)]


def _writes(passage: Passage) -> str:
    writes: Sequence[Json] = sorted(passage.writes, key=lambda write: write[0])
    return "\n".join(f"{channel}: {_text(value, quoted=True)}" for channel, _, value, _ in writes)


def _text(value: Json, *, quoted: bool = False) -> str:
    """With `quoted`, a text of one line is told from the number or the word that it spells."""
    if isinstance(value, str) and (not quoted or "\n" in value):
        return value
    return json.dumps(steady(value), ensure_ascii=False, indent=2, sort_keys=True)
