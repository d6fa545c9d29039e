"""What a node gave in a run, and whether a graph takes an output."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from studio.engine.channels import Channels
from studio.engine.pins import NodeOutput, Way
from studio.engine.progress import Progress
from studio.engine.records import Move, StepRecord
from studio.engine.replay import replay
from studio.engine.values import thaw
from studio.engine.writes import Write
from studio.errors import AgentError, InputError, StudioError, did_you_mean
from studio.graph.channels import Channel
from studio.graph.fields import END, FINISH, Json
from studio.graph.files.to_data import settings_to_data
from studio.graph.kinds import ApprovalNode, LlmNode, MapNode, Node, WaitNode, WorkNode
from studio.graph.model import Graph
from studio.runtime.trace.reader import JournalReader
from studio.secrets import Variables, dotenv, known_secrets
from studio.store.database import Database

_VARIABLE = re.compile(r'(?:\benv\.|\benv\[\\?["\']|"api_key_env": ")(\w+)')


def why_no_pin(name: str, node: Node | None) -> str | None:
    if node is None:
        return f'The graph has no node "{name}" now.'
    if isinstance(node, ApprovalNode):
        return f'"{name}" asks a person, whose answer cannot be pinned.'
    if isinstance(node, WaitNode):
        return f'"{name}" waits, which cannot be pinned. Skip the wait when the run reaches it.'
    if not isinstance(node, WorkNode):
        return f'"{name}" only steers the run, so it has no output to pin. Pin the nodes that do the work.'
    return None


def output_at(database: Database, thread_id: str, step: int, graph: Graph, node: str) -> NodeOutput:
    """What the node, which is in `graph`, gave at a step of a thread."""
    progress = Progress()
    for record in JournalReader(database, thread_id):  # which raises if there is no such step
        if (change := replay(progress, record)) and record["type"] == "node" and record.get("step") == step:
            if "error" in record:
                raise InputError(f'"{record["node"]}" failed at step {step}, so it gave no output to pin.')
            return _output_of(record, change[0], change[1], graph.nodes[node], graph)
    raise InputError(f"Step {step} is no node's, so it has no output to pin.")


def _output_of(
    record: StepRecord, seen: Mapping[str, Json], writes: Sequence[Write], node: Node, graph: Graph
) -> NodeOutput:
    updates: dict[str, Json] = {}
    ways: dict[str, Way] = {}
    conversation = node.messages if isinstance(node, LlmNode) else None
    for name, operation, value, extra in writes:
        if name in updates:
            raise InputError(
                f'"{record["node"]}" both shares "{name}" and outputs to it. Pin its nodes instead.'
            )
        if operation == "edit" and extra:  # of a channel that a subgraph shares, and only added to
            _, operation, value, _ = extra
        earlier, channel = seen.get(name) or [], graph.state.get(name)
        if operation == "edit":
            ways[name] = "replace"
        elif operation == "extend" and channel is not None and channel.effective_reducer == "append":
            ways[name] = "extend"
        elif operation == "replace" and name == conversation and value[: len(earlier)] == earlier:
            ways[name], value = "extend", value[len(earlier) :]
        updates[name] = thaw(value)
    goto = record.get("goto") or record.get("carry", {}).get("goto")
    if goto is None and getattr(node, "router", None) is None:  # Earlier releases stored only the moves.
        goto = [move.to for move in map(Move._make, record["next"]) if move.kind == "jump"] or None
    return NodeOutput(updates, [] if record.get("goto") == [] else goto and list(goto), ways)


def misfit(graph: Graph, output: NodeOutput) -> str | None:
    """Why the graph cannot take the output, as far as that can be told without a state or any user code."""
    channels = Channels({name: _without_state(channel) for name, channel in graph.state.items()})
    items = {node.as_: None for node in graph.nodes.values() if isinstance(node, MapNode)}
    try:
        output.writes(channels, {}, items)
    except StudioError as error:
        return str(error)
    for target in output.goto or ():
        if target not in (*graph.nodes, END, FINISH):
            return f'The pin goes to "{target}", which is not a node.{did_you_mean(target, graph.nodes)}'
    return None


def _without_state(channel: Channel) -> Channel:
    """A schema is for what a reducer makes of a write, and a reducer in Python may take anything."""
    if (reducer := channel.effective_reducer) == "replace":
        return channel
    return channel.model_copy(update={"schema_": None}) if isinstance(reducer, str) else Channel()


def secret_in(graph: Graph, output: NodeOutput) -> str | None:
    """The name of a variable whose secret value is in the output."""
    settings = json.dumps(
        [settings_to_data(part) for part in (*graph.nodes.values(), *graph.agents.values())]
    )
    with suppress(AgentError):  # What cannot be read was not read by a run either.
        dotenv(graph.folder)
        variables = Variables(graph.folder)
        for name in set(_VARIABLE.findall(settings)):
            variables.secret_or_address(name)
    text = json.dumps(output.updates)
    return next((name for spelling, name in known_secrets().items() if spelling in text), None)
