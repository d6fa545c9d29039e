"""Slides, whole summaries and example prices."""

from itertools import combinations

import pytest

from studio import load
from studio.diagram.export import draw, render
from studio.diagram.geometry import Box
from studio.diagram.outline import Outline
from studio.diagram.overlay import NodeRun, Overlay
from studio.errors import InputError
from studio.graph.files.graph_file import read_graph
from studio.graph.model import Graph
from tests.diagram.graphs import chain, declared_edges, fan, make, nested, review, router_in_a_cycle, tangle
from tests.diagram.test_notes import SAMPLES, notes_in
from tests.diagram.test_picture import FAULTS, cards, edges, size, svg, words

CONDITION = " or ".join(f"review.scores[{number}] >= threshold" for number in range(8))


def box_of(part):
    shape = part.findall("{*}rect")[:2][-1]
    x, y, width, height = (float(shape.get(name)) for name in ("x", "y", "width", "height"))
    return Box.at((x, y), (width, height))


def overlaps(picture):
    parts = [*cards(picture).values(), *notes_in(picture).values()]
    return [pair for pair in combinations(map(box_of, parts), 2) if pair[0].overlaps(pair[1])]


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.name)
def test_a_sample_is_whole_and_legible_on_a_slide(file, open_page):
    graph = read_graph(file)

    slide, picture = draw(graph, "svg", slide=True), svg(graph, slide=True)

    assert (slide.size, slide.warnings) == ((1920, 1080), [])
    assert slide.smallest_text >= 15
    assert overlaps(picture) == overlaps(svg(graph)) == []
    assert notes_in(picture).keys() == graph.notes.keys()
    for name in graph.nodes:
        summary = Outline(graph).summary(name)
        assert summary.replace(" ", "") in "".join(words(cards(picture)[name])).replace(" ", "")
    assert open_page(f"<meta charset=utf-8>{slide.content.decode()}").evaluate(FAULTS) == []


@pytest.mark.parametrize("direction", ["TD", "LR"])
def test_a_folded_graph_keeps_every_edge_clear_of_the_cards(open_page, direction):
    for graph in (
        review(),
        nested(),
        router_in_a_cycle(),
        fan(4),
        *(tangle(24, n, reach=2) for n in range(3)),
    ):
        picture = svg(graph, slide=True, direction=direction)
        text = render(graph, "svg", slide=True, direction=direction, on_warning=lambda _: None).decode()

        assert (edges(picture), overlaps(picture)) == (declared_edges(graph), [])
        assert open_page(f"<meta charset=utf-8>{text}").evaluate(FAULTS) == []


def test_a_long_chain_is_folded_into_rows_that_read_like_text():
    graph = chain([f"step {number}" for number in range(30)])

    drawn = cards(svg(graph, slide=True, direction="LR"))
    boxes = [box_of(drawn[name]) for name in graph.nodes]

    assert boxes == sorted(boxes, key=lambda box: (box.y, box.x))
    assert draw(graph, "svg", slide=True).smallest_text > 14
    assert draw(graph, "svg", width=1920, height=1080).smallest_text < 3


def test_a_slide_has_any_size_and_says_when_it_cannot_be_read(tmp_path):
    assert size(render(Graph(), "png", slide=True, height=90)) == (160, 90)
    assert draw(review(), "svg", slide=True, width=1024, height=768).size == (1024, 768)
    assert "too large to be read on a slide" in draw(tangle(300, 1), "svg", slide=True).warnings[0]
    assert size(load(SAMPLES[0]).compile().export_slide(tmp_path / "s.png", 640).read_bytes()) == (640, 360)
    with pytest.raises(InputError, match="Only a picture can be fitted to a slide"):
        render(review(), "mmd", slide=True)


@pytest.mark.parametrize("overlay", [None, Overlay({"b": NodeRun("done", 12, 3.5, 0.5, True, example=0.25)})])
def test_a_card_grows_for_its_condition_and_its_neighbours_make_room(open_page, overlay):
    graph = make(
        [("START", "a"), ("a", "b"), ("b", "c", "true"), ("b", "d", "false")],
        {"b": {"kind": "decision", "condition": CONDITION}},
        layout={"START": (64, 0), "a": (0, 80), "b": (0, 200), "c": (0, 330), "d": (280, 330)},
    )

    picture = svg(graph, overlay=overlay)

    assert CONDITION in " ".join(words(cards(picture)["b"]))
    assert overlaps(picture) == []
    assert box_of(cards(picture)["c"]).y == box_of(cards(picture)["d"]).y
    text = render(graph, "svg", overlay=overlay).decode()
    assert open_page(f"<meta charset=utf-8>{text}").evaluate(FAULTS) == []


def test_only_a_vast_summary_is_cut_and_with_a_warning():
    graph = make([], {"b": {"kind": "decision", "condition": " or ".join([CONDITION] * 9)}})

    assert draw(graph, "svg").warnings == ['The summary of "b" takes over 30 lines, and was cut short.']


def test_example_prices_are_marked_and_never_added_to_real_ones():
    runs = {
        "write": NodeRun("done", 1, cost=0.5),
        "check facts": NodeRun("done", 1, cost=0.25, example=0.25),
        "grade": NodeRun("done", 1, cost=0.1 + 0.2, example=0.3, unpriced=True),
    }

    assert [str(run) for run in runs.values()] == [
        "1 visit · $0.5000",
        "1 visit · $0.2500 example",
        "1 visit · cost unknown + $0.3000 example",
    ]
    assert "over $0.5000 + $0.5500 example" in words(svg(review(), overlay=Overlay(runs)))
