"""Triggers in diagrams."""

from itertools import combinations

import pytest

from studio import Trigger
from studio.diagram.dot import as_dot
from studio.diagram.geometry import Box
from studio.diagram.graphviz import run_dot
from studio.diagram.mermaid import as_mermaid
from studio.graph.model import Note
from tests.diagram.graphs import chain
from tests.diagram.test_picture import svg, words

TRIGGERS = {
    "nightly": Trigger(cron="0 2 * * *", timezone="Europe/Paris"),
    'sign "<up>"': Trigger(webhook="signup", enabled=False),
    "half written": Trigger(cron="0 2"),
}
GRAPH = chain(["a", "b"], triggers=TRIGGERS, notes={"about": Note(text="Above the graph")})
IN_THE_WAY = {"START": (64, 200), "a": (0, 60), "b": (0, 320), "END": (64, 440)}


def box_of(part):
    x, y, width, height = (float(part.find("{*}rect").get(key)) for key in ("x", "y", "width", "height"))
    return Box.at((x, y), (width, height))


@pytest.mark.parametrize(
    "layout, options", [({}, {}), ({}, {"direction": "LR"}), ({}, {"slide": True}), (IN_THE_WAY, {})]
)
def test_a_picture_has_a_card_for_each_trigger_that_covers_nothing(layout, options):
    picture = svg(GRAPH.model_copy(update={"layout": layout}), **options)

    cards = picture.findall("{*}g[@data-trigger]")
    assert [" ".join(words(card)) for card in cards] == [
        "nightly At 02:00 every day · Europe/Paris",
        'sign "<up>" POST /hooks/signup · off',
        "half written 0 2 · UTC",
    ]
    boxes = [*map(box_of, cards + picture.findall("{*}g[@data-node]") + picture.findall("{*}g[@data-note]"))]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    left, top, width, height = map(float, picture.get("viewBox").split())
    view = Box.at((left, top), (width, height))
    assert Box.around([view, *boxes]) == view


def test_mermaid_and_dot_lead_each_trigger_into_the_start():
    mermaid, dot = as_mermaid(GRAPH), as_dot(GRAPH)

    for number in range(len(TRIGGERS)):
        assert f"trigger{number} --> n0" in mermaid
        assert f"trigger{number} -> n0" in dot
    assert "<up>" not in mermaid
    assert "At 02:00 every day" in run_dot(dot, "svg")
