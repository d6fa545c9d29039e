"""The `extract` node: a file's text, which `documents` reads in a child process."""

from __future__ import annotations

import os
import threading
from functools import cache, partial

from studio.agents.network.places import Places
from studio.agents.registry import AgentRegistry
from studio.documents.isolation import MAX_CHILDREN, is_abandoned
from studio.documents.reading import Reading
from studio.documents.text import read
from studio.engine.hosts import in_thread
from studio.engine.node_api import NodeAttempt
from studio.engine.plan import Executor, evaluator
from studio.engine.values import State
from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, is_file
from studio.graph.kinds import ExtractNode
from studio.graph.model import Graph
from studio.secrets import in_brief


class NotAFile(InputError):
    _is_final = True


class ExtractExecutor(Executor):
    is_async = True  # so that Stop and a timeout reach it, and end the child

    def __init__(self, node: ExtractNode, graph: Graph, registry: AgentRegistry) -> None:
        self._node, self._file = node, evaluator(node.file, graph.folder)

    async def run(self, state: State, attempt: NodeAttempt) -> dict[str, Json]:
        over = threading.Event()
        try:
            async with _places(os.getpid()).one():  # so that the nodes that wait hold no bytes
                reading, error = await in_thread(partial(self._read, state, attempt, over))
        finally:
            over.set()
        if error is not None:
            raise error
        assert reading is not None
        for message in reading.warnings:
            attempt.emit("warning", {"message": message})
        written = ((self._node.into, reading.text), (self._node.pages, reading.pages))
        return {channel: value for channel, value in written if channel}

    def _read(self, state: State, attempt: NodeAttempt, over: threading.Event) -> Reading:
        file = _one_file(self._file(state), attempt.node)
        is_abandoned.set(over.is_set)  # in this thread's own context
        return read(attempt.files.read(file), file)


@cache
def _places(process: int) -> Places:
    return Places(MAX_CHILDREN)


def _one_file(value: Json, node: str) -> FileValue:
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if is_file(value):
        return value
    if isinstance(value, list | tuple) and value:
        advice = "To read each file of a list, put the node in a map."
    else:
        advice = "Give one to a channel of type file, as with --set CHANNEL=@PATH."
    raise NotAFile(f'Node "{node}" needs one file, but its `file` is {in_brief(value)}. {advice}')
