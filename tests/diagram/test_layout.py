import random
from itertools import combinations

import pytest

from studio.diagram.geometry import CARD_IN_A_RUN, Box, BoxIndex, size_of
from studio.diagram.layout import auto_layout, direction_of, positions
from studio.errors import InputError
from studio.graph.model import Graph
from tests.diagram.graphs import SHAPES, chain, fan, make, nested, review, tangle


def boxes(corners):
    return {name: Box.at(corner, size_of(name, CARD_IN_A_RUN)) for name, corner in corners.items()}


def assert_clear(corners):
    index = BoxIndex()
    for name, box in boxes(corners).items():
        assert not index.overlapping(box.grown(10)), name
        index.add(box)


@pytest.mark.parametrize("direction", ["TD", "LR"])
@pytest.mark.parametrize("name", ["awkward names", "router in a cycle", "review", "nested", "wide"])
def test_every_node_gets_a_place_of_its_own_on_the_grid(name, direction):
    graph = SHAPES[name]
    corners = auto_layout(graph, direction)

    assert list(corners) == ["START", *graph.nodes, "END"]
    assert all(corners[name][0] % 10 == corners[name][1] % 10 == 0 for name in graph.nodes)
    assert_clear(corners)


@pytest.mark.parametrize(("direction", "axis"), [("TD", 1), ("LR", 0)])
def test_a_graph_reads_in_the_order_in_which_it_runs(direction, axis):
    corners = auto_layout(nested(), direction)
    order = ["START", "fetch", "each page", "kind of page", "skip", "refine", "improve", "score", "END"]
    along = [corners[name][axis] for name in order]

    assert along == sorted(set(along))
    assert corners["use cache"][axis] == corners["fetch"][axis]
    assert direction_of(nested(), corners) == direction


@pytest.mark.parametrize("direction", ["TD", "LR"])
@pytest.mark.parametrize("seed", range(6))
def test_a_group_holds_its_nodes_and_no_others(seed, direction):
    graph = tangle(24, seed, reach=4)
    names = random.Random(seed).sample(list(graph.nodes), 12)
    groups = {"a": names[:4], "b": names[4:8], "c": names[8:]}
    placed = boxes(auto_layout(graph.model_copy(update={"groups": groups}), direction))
    frames = {group: Box.around(placed[name] for name in members) for group, members in groups.items()}

    assert not any(a.grown(24).overlaps(b.grown(24)) for a, b in combinations(frames.values(), 2))
    for group, frame in frames.items():
        assert {name for name, box in placed.items() if box.overlaps(frame.grown(34))} == set(groups[group])


def test_an_unfinished_graph_is_laid_out():
    graph = make([("START", "a"), ("a", "gone"), ("b", "b"), ("END", "b"), ("b", "START")], {"alone": {}})
    nodes = {name: node for name, node in graph.nodes.items() if name != "gone"}
    groups = {"one": ["a", "gone"], "two": ["a", "b"], "empty": []}

    corners = auto_layout(graph.model_copy(update={"nodes": nodes, "groups": groups}))

    assert corners.keys() == {"START", "a", "b", "alone", "END"}
    assert_clear(corners)
    assert_clear(positions(Graph()))


@pytest.mark.parametrize("graph", [tangle(1000, 1), tangle(1000, 2, reach=500), fan(1000)])
def test_a_thousand_nodes_are_laid_out(graph):
    assert_clear(auto_layout(graph))


def test_saved_positions_are_kept_and_a_new_node_goes_after_its_neighbour():
    saved = {"START": (3, 0), "a": (100, 5), "b": (400, 5), "END": (700, 5), "deleted": (0, 0)}
    graph = make([("START", "a"), ("a", "b"), ("a", "new"), ("b", "END")], {"alone": {}}, layout=saved)

    corners = positions(graph)

    assert all(corners[name] == saved[name] for name in ("START", "a", "b", "END"))
    assert "deleted" not in corners
    assert corners["new"][0] == 400
    assert abs(corners["new"][1]) < 200
    assert_clear(corners)


def test_with_one_saved_position_the_rest_keep_the_automatic_shape():
    automatic = auto_layout(review())
    corners = positions(review(layout={"write": (1000, 1000)}))

    assert corners["write"] == (1000, 1000)
    assert corners["publish"][1] - 1000 == automatic["publish"][1] - automatic["write"][1]
    assert_clear(corners)


def test_without_saved_positions_the_layout_is_automatic():
    assert positions(review()) == auto_layout(review())


def test_an_unknown_direction_is_refused():
    with pytest.raises(InputError, match="Use TD"):
        auto_layout(chain(["a"]), "sideways")


@pytest.mark.parametrize(("direction", "middle"), [("TD", "x"), ("LR", "y")])
def test_start_and_end_line_up_with_the_middle_of_a_chain(direction, middle):
    graph = make([("START", "a"), ("a", "b"), ("b", "END")])
    automatic = auto_layout(graph, direction)
    beside_saved = positions(graph.model_copy(update={"layout": {name: automatic[name] for name in "ab"}}))

    for corners in (automatic, beside_saved):
        assert len({getattr(Box.at(at, size_of(name)), middle) for name, at in corners.items()}) == 1
