"""Checking a case's answers against the graph."""

from __future__ import annotations

from collections.abc import Iterator

from studio.errors import did_you_mean
from studio.graph.fields import Json, as_name
from studio.graph.kinds import ApprovalNode, MapNode, Node
from studio.runtime.bundle import Bundle
from studio.service.evals.files.source import unknown_setting

KEYS = ("choice", "value", "updates", "comment")


def answer_faults(answers: Json, bundles: list[Bundle]) -> Iterator[tuple[str, str]]:
    """Each fault, after the key that it is at. A node need be in only one of the variants."""
    if not isinstance(answers, dict):
        yield "", '"answers" should map a node to its answer, as in {review: approve}.'
        return
    for key, given in answers.items():
        nodes = [node for bundle in bundles for node in _nodes_at(bundle, key)]
        if bundles and not nodes:
            known = {name for bundle in bundles for graph in bundle.graphs for name in graph.nodes}
            hint = did_you_mean(key.rpartition("/")[2], known)
            yield key, f'"answers" names "{key}", which is not a node.{hint}'
            continue
        for answer in given if isinstance(given, list) else [given]:
            yield from ((key, f'The answer to "{key}": {fault}') for fault in _faults(answer, nodes))


def _faults(answer: Json, nodes: list[tuple[Node, bool]]) -> Iterator[str]:
    if isinstance(answer, list):
        yield "To answer with a list, write {value: [...]}."
        return
    if isinstance(answer, dict):
        if unknown := [key for key in answer if key not in KEYS]:
            yield f"{unknown_setting(unknown[0], KEYS)} To answer with an object, write {{value: {{...}}}}."
            return
        if not isinstance(answer.get("updates", {}), dict):
            yield '"updates" should be a mapping, as in {draft: Hello}.'
        if not isinstance(answer.get("comment", ""), str):
            yield '"comment" should be text.'
        answer = answer.get("choice")
    approvals = [node for node, interrupts in nodes if type(node) is ApprovalNode and not interrupts]
    choices = dict.fromkeys(choice for node in approvals for choice in node.choices)
    if nodes and len(approvals) == len(nodes) and as_name(answer) not in list(choices):
        what = "It needs a choice." if answer is None else f'"{as_name(answer)}" is not a choice.'
        yield what + (did_you_mean(str(answer), choices) or f" Choose one of: {', '.join(choices)}.")


def _nodes_at(bundle: Bundle, key: str) -> list[tuple[Node, bool]]:
    """The nodes that a key stands for, each with whether the graph interrupts at it."""
    graphs, name = [graph for graph in bundle.graphs if key in graph.nodes], key
    if not graphs:
        *path, name = key.split("/")
        place = 0
        while path:
            step = path.pop(0)
            if type(bundle.graphs[place].nodes.get(step)) is MapNode and path and path[0].isdecimal():
                path.pop(0)
            elif step in bundle.children[place]:
                place = bundle.children[place][step]
            else:
                return []
        graphs = [bundle.graphs[place]] if name in bundle.graphs[place].nodes else []
    return [(each.nodes[name], name in (*each.interrupt_before, *each.interrupt_after)) for each in graphs]
