"""The small picture on a graph's card."""

from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest

from studio.diagram.geometry import Box
from studio.diagram.miniature import MOST_NODES, miniature
from studio.diagram.theme import DARK
from studio.graph.files.graph_file import graph_from_data
from studio.service.workspace.gallery import list_samples


def graph_of(names, pairs):
    nodes = {name: {"kind": "set"} for name in names}
    return graph_from_data({"nodes": nodes, "edges": [{"from": a, "to": b} for a, b in pairs]}, None)


MANY = [f"n{number}" for number in range(400)]
GRAPHS = {sample.name: sample.graph for sample in list_samples()} | {
    "empty": graph_of([], []),
    "unconnected": graph_of(MANY[:30], []),
    "chain": graph_of(MANY, pairwise(["START", *MANY, "END"])),
    "fan": graph_of(MANY[:40], [("START", name) for name in MANY[:40]]),
    "odd": graph_of(["a", "<b>\0"], [("a", "a"), ("END", "a"), ("a", "START"), ("a", "missing")]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_each_node_is_inside_the_picture_and_clear_of_the_others(name):
    root = ElementTree.fromstring(miniature(GRAPHS[name], DARK))

    left, top, width, height = map(float, root.get("viewBox").split())
    view = Box.at((left, top), (width, height))
    sides = (
        [float(rect.get(key)) for key in ("x", "y", "width", "height")] for rect in root.findall("{*}rect")
    )
    boxes = [Box.at((x, y), (wide, high)) for x, y, wide, high in sides]
    assert len(boxes) >= min(len(GRAPHS[name].nodes), MOST_NODES)
    assert Box.around([view, *boxes]) == view
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
