"""What decides a tool's result, beside its arguments. A recording serves only while that is the same."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from studio.agents.recordings.hiding import Placeholders, shown_address, shown_data
from studio.agents.recordings.recording import Asked, digest_of
from studio.agents.tools.ready import Arguments, Describe
from studio.errors import ExpressionError, StudioError
from studio.graph.agent import Tool
from studio.graph.expressions.templates import render_json
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.graph.python.annotations import signature_of
from studio.graph.python.channel_use import ChannelUse, use_by_tool
from studio.graph.python.reach import Reach
from studio.graph.python.references import reference_to
from studio.text.files import read_bytes

_SCRIPT = re.compile(r"""["']([^"']+\.(?:py|[cm]?[jt]s|sh|rb))["']|(\S+\.(?:py|[cm]?[jt]s|sh|rb))(?!\S)""")


def of_function(function: Callable[..., Any], settings: Tool, folder: Path) -> Describe | None:
    """A tool that asks an agent or a person is never recorded. It runs, as a function node does."""
    reference = settings.call if isinstance(settings.call, str) else reference_to(function, folder)
    reach, use = Reach(function, reference, folder), ChannelUse()
    if "ctx" in signature_of(function).parameters:
        use = ChannelUse(is_whole=False, may_ask_others=True)
        if reference is not None:
            with suppress(StudioError):
                use = use_by_tool(reference, folder, Fence())
        read = [node for node in reach.nodes() if isinstance(node, ast.Attribute)]
        of_ctx = (it for it in read if use.may_ask_others or getattr(it.value, "id", None) == "ctx")
        if use.agents or any(it.attr in ("agents", "ask") for it in of_ctx):
            return None
    return partial(_function_call, reach.digest, use)


def _function_call(
    source: str, use: ChannelUse, name: str, arguments: Arguments, edits: Arguments, state: Mapping[str, Json]
) -> Asked:
    seen = {key: state[key] for key in sorted(state) if key in use.reads or not use.is_whole}
    parts = {**_call(name, arguments, edits), "source": source, "state": seen or None}
    return Asked("tool", name, parts, bulky={"arguments": shown_data(arguments)})


def _call(name: str, arguments: Arguments, edits: Arguments) -> dict[str, Json]:
    return {"tool": name, "arguments": dict(sorted(arguments.items())), "edited": sorted(edits)}


def of_server(settings: Tool, folder: Path) -> Asked:
    """The request for an MCP server's tools. A script that its command names is a part of it."""
    server, variables = settings.mcp or "", Placeholders()
    with suppress(ExpressionError):
        render_json(settings.headers, {"env": variables})
    scripts = []
    for quoted, bare in () if re.match(r"https?://", server) else _SCRIPT.findall(server):
        with suppress(StudioError):
            scripts.append(digest_of(read_bytes(folder / (quoted or bare)).replace(b"\r\n", b"\n").hex()))
    parts = {"server": server, "headers": sorted(settings.headers.items()), "source": scripts}
    shown = shown_address(server)
    return Asked("tool_list", shown, parts, {"server": shown}, environment=variables.checks(folder))


def server_call(
    server: Asked, name: str, arguments: Arguments, edits: Arguments, state: Mapping[str, Json]
) -> Asked:
    parts = {**_call(name, arguments, edits), **server.parts}
    return Asked("tool", name, parts, server.shown, {"arguments": shown_data(arguments)}, server.environment)
