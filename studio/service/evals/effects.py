"""What an experiment may do to the world, besides asking models."""

from __future__ import annotations

from studio.graph.agent import Tool
from studio.graph.kinds import HttpNode
from studio.secrets import redact
from studio.service.evals.files.model import Eval, JudgeCheck
from studio.service.evals.results import Mode


def real_calls(eval: Eval, variant: str | None = None, mode: Mode = "reuse") -> list[str]:
    """The tools and HTTP requests that may really be made, each in a few words. Those of judges too."""
    graphs = eval.bundle(variant).graphs
    if mode == "offline":
        return []
    judges = {check.judge for check in eval.checks.values() if isinstance(check, JudgeCheck)}
    agents = [agent for graph in graphs for agent in graph.agents.values()]  # Python may ask any of them
    agents += [agent for name, agent in eval.agents.items() if name in judges]
    requests = [node for graph in graphs for node in graph.nodes.values() if isinstance(node, HttpNode)]
    found = [_named(tool) for agent in agents for tool in agent.tools]
    return list(dict.fromkeys(map(redact, [*found, *(f"{node.method} {node.url}" for node in requests)])))


def _named(tool: object) -> str:
    if isinstance(tool, Tool):
        return f"the tools of the MCP server {tool.mcp}" if tool.mcp else _named(tool.call)
    return f"the tool {tool if isinstance(tool, str) else getattr(tool, '__name__', 'in Python')}"
