from itertools import combinations

import pytest

from studio.diagram.fonts import text_width
from studio.diagram.geometry import CARD_IN_A_RUN, Box, size_of
from studio.diagram.layout import auto_layout
from studio.diagram.notes import PADDING, TEXT_SIZE, note_boxes, note_lines, note_size
from studio.graph.model import Edge, Graph, Note
from tests.diagram.graphs import chain, nested, review, tangle

TEXT = "A note that is long enough to need a second line, and then a third one as well, at this width."


def noted(graph, notes):
    return graph.model_copy(update={"notes": notes})


def test_text_is_wrapped_whole_and_keeps_its_line_breaks():
    note = Note(text=f"{TEXT}\n\n{'x' * 90}\n", width=160)

    lines = note_lines(note)

    assert "".join(lines).replace(" ", "") == "".join(note.text.split())
    assert lines.count("") == 1
    assert max(text_width(line, TEXT_SIZE) for line in lines) <= 160 - 2 * PADDING
    assert note_size(note) == (160, 18 * len(lines) + 24)
    assert note_size(Note()) == (240, 42)


def test_a_note_goes_to_its_place_or_beside_its_node_or_above_the_graph():
    notes = {
        "placed": Note(at=(-500, 5), node="a"),
        "beside": Note(text=TEXT, node="b"),
        "loose": Note(text=TEXT),
        "orphan": Note(text=TEXT, node="gone"),
    }
    graph = chain(["a", "b"], notes=notes)
    corners = auto_layout(graph)

    boxes = note_boxes(graph, corners)

    assert boxes["placed"] == Box(-500, 5, -260, 47)
    assert boxes["beside"].left == corners["b"][0] + 230
    assert boxes["beside"].top < corners["b"][1] + 27 < boxes["beside"].bottom
    assert max(boxes["loose"].bottom, boxes["orphan"].bottom) < corners["START"][1]
    assert list(note_boxes(Graph(notes=notes), {})) == list(notes)


def test_a_note_keeps_off_a_loop_back():
    plain = chain(["a", "b", "c"], notes={"n": Note(text=TEXT, node="b")})
    looped = plain.model_copy(update={"edges": [*plain.edges, Edge(source="c", target="a")]})
    corners = auto_layout(plain)
    # A card on the left of the last node sends the loop-back round the right.
    corners["wall"] = (corners["c"][0] - 210, corners["c"][1])

    assert note_boxes(plain, corners)["n"].left == corners["b"][0] + 230
    assert note_boxes(looped, corners)["n"].left != corners["b"][0] + 230


@pytest.mark.parametrize("direction", ["TD", "LR"])
def test_no_note_covers_a_card_or_another_note(direction):
    for graph in (review(), nested(), tangle(30, 1, reach=5)):
        notes = {name: Note(text=TEXT, node=name) for name in graph.nodes}
        notes |= {f"crowd {n}": Note(text=TEXT * 3, node=list(graph.nodes)[2]) for n in range(12)}
        notes |= {f"loose {n}": Note(text=TEXT * n, width=120 + 55 * n) for n in range(6)}
        corners = auto_layout(graph, direction)
        cards = [Box.at(corner, size_of(name, CARD_IN_A_RUN)) for name, corner in corners.items()]

        boxes = note_boxes(noted(graph, notes), corners).values()

        assert not any(box.overlaps(card) for box in boxes for card in cards)
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
