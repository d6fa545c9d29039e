"""The names by which a model knows its tools. Providers take 64 ASCII letters, digits, `_` and `-`."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256

from studio.agents.tools.ready import BadCall, ReadyTool
from studio.errors import AgentError, did_you_mean

_LONGEST = 64


def tool_name(name: str) -> str:
    """The name in a form that every provider accepts. It is the same in every process."""
    return _underscored(name) if name.isascii() and 0 < len(name) <= _LONGEST else with_digest(name)


def _underscored(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST]


def with_digest(name: str) -> str:
    latin = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = _underscored(latin).lstrip("0123456789_-").rstrip("_") or "tool"
    return f"{stem[: _LONGEST - 9]}_{sha256(ascii(name).encode()).hexdigest()[:8]}"


def by_name(tools: Sequence[ReadyTool]) -> dict[str, ReadyTool]:
    """The tools, each under a name of its own."""
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise AgentError(f'{count} tools are named "{name}". A model tells tools apart by name.')
    uses = Counter(tool.spec.name for tool in tools)
    named = [_told_apart(tool, is_shared=uses[tool.spec.name] > 1) for tool in tools]
    return {tool.spec.name: tool for tool in named}


def _told_apart(tool: ReadyTool, *, is_shared: bool) -> ReadyTool:
    if tool.spec.name == tool.name or (tool.spec.name == _underscored(tool.name) and not is_shared):
        return tool
    # Instructions speak of the tool by its own name, and that may be all that says what it does.
    description = ": ".join(filter(None, (tool.name, tool.spec.description)))
    return replace(tool, spec=replace(tool.spec, name=with_digest(tool.name), description=description))


def called(name: str, tools: Mapping[str, ReadyTool]) -> ReadyTool:
    """The tool that a call means. A scripted reply may use its own name, and a stored one underscores."""
    if name in tools:
        return tools[name]
    meant = [tool for tool in tools.values() if name in (tool.name, _underscored(tool.name))]
    if len(meant) != 1:
        raise BadCall(f'There is no tool named "{name}".{did_you_mean(name, tools)}')
    return meant[0]
