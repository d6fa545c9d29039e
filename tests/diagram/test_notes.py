"""Notes in every format."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from studio import START, StateGraph, load
from studio.diagram.dot import as_dot
from studio.diagram.export import FORMATS, export, render
from studio.diagram.graphviz import run_dot
from studio.diagram.view import visualize
from studio.errors import GraphError
from studio.graph.files.graph_file import read_graph
from studio.graph.model import Note
from tests.diagram.graphs import chain, generated_names, review
from tests.diagram.test_picture import svg, words

SAMPLES = sorted(Path(__file__).parents[2].glob("samples/*/*.graph.yaml"))
TEXTS = [
    "Two\nlines",
    "a\n\nb",
    *(text for seed in range(3) for text in generated_names(seed) if text.strip()),
]
AWKWARD = chain(
    ["a", "b"],
    groups={"group": ["a"]},
    notes={
        f"n{n}": Note(text=text, node=[None, "a", "gone"][n % 3], width=600) for n, text in enumerate(TEXTS)
    },
)


def bare(texts):
    return sorted("".join(text.split()) for text in texts)


def notes_in(picture):
    return {note.get("data-note"): note for note in picture.findall("{*}g[@data-note]")}


def test_a_picture_has_each_notes_text_as_text():
    assert bare("".join(words(note)) for note in notes_in(svg(AWKWARD)).values()) == bare(TEXTS)


def test_graphviz_draws_each_notes_text():
    parts = ElementTree.fromstring(run_dot(as_dot(AWKWARD), "svg").encode()).findall(".//{*}g[@class='node']")

    assert bare("".join(words(part)) for part in parts if "note" in part.findtext("{*}title")) == bare(TEXTS)


def test_mermaid_draws_each_notes_text(open_page):
    page = open_page(visualize(AWKWARD, "mermaid").html)
    page.wait_for_selector("body[data-ready]", state="attached")

    assert bare(page.locator("g.node.note").all_text_contents()) == bare(TEXTS)


@pytest.mark.parametrize("format", FORMATS)
def test_notes_can_be_left_out(format, tmp_path):
    graph = review(notes={"why": Note(text="Private", node="write")})

    assert render(graph, format) != render(review(), format)
    assert render(graph, format, notes=False) == render(review(), format)
    assert b"Private" not in export(graph, tmp_path / f"out.{format}", notes=False).read_bytes()


def test_a_notes_position_is_used_only_with_the_layout_that_it_belongs_to():
    notes = {"far": Note(text="Far", node="a", at=(-3000, 100)), "blank": Note(text=" \n")}
    graph = chain(["a"], layout={"START": (64, 0), "a": (0, 100), "END": (64, 220)}, notes=notes)

    def left(**options):
        [note] = notes_in(svg(graph, **options)).values()
        return float(note.find("{*}rect").get("x"))

    assert left() == -3000
    assert abs(left(direction="LR")) < 500


def test_a_note_is_added_in_python_and_saved(tmp_path):
    graph = StateGraph().add_node("a", kind="set").add_edge(START, "a")
    graph.add_note("why", "Because.", node="a", at=(10, 20), width=300)

    saved = load(graph.save(tmp_path / "g.graph.yaml"))

    assert saved.model.notes == {"why": Note(text="Because.", node="a", at=(10, 20), width=300)}
    assert "Because." in saved.compile().as_mermaid()
    with pytest.raises(GraphError, match='already a note "why"'):
        graph.add_note("why", "Again")
    with pytest.raises(GraphError, match=r"width.*120"):
        graph.add_note("thin", "Text", width=5)


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.name)
def test_a_sample_explains_itself(file):
    graph = read_graph(file)

    assert 1 <= len(graph.notes) <= 3
    assert all(note.node in graph.nodes for note in graph.notes.values())
    assert any("Connect a model" in note.text for note in graph.notes.values()) == bool(graph.agents)
