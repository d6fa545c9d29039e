"""Notes are kept in the file, follow their nodes, and are nothing to a run."""

import jsonschema
import pytest

from studio.graph import edits as e
from studio.graph.checks.validation import validate
from studio.graph.edits.clipboard import Paste, copy_nodes
from studio.graph.files.graph_file import graph_to_data
from studio.graph.files.json_schema import graph_schema
from studio.graph.files.yaml_patch import patch_text
from studio.graph.merge import merge
from studio.runtime.bundle import Bundle
from tests.graph.review import graph_of

TEXT = """\
nodes:
  a: {kind: set}
edges:
  - {from: START, to: a}
notes:
  why: {text: Because., node: a}  # kept
layout:
  a: [0, 100]
"""
GRAPH = graph_of(TEXT)


def test_a_new_note_adds_its_own_lines_to_the_file():
    graph = e.SetNote("note", {"text": "One\nTwo", "at": (10, 20), "width": 300}).apply(GRAPH)
    lines = "  note:\n    text: |-\n      One\n      Two\n    at: [10, 20]\n    width: 300\n"

    assert patch_text(TEXT, graph)[0] == TEXT.replace("layout:", f"{lines}layout:")
    jsonschema.validate(graph_to_data(graph), graph_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"notes": {"n": {"colour": "red"}}}, graph_schema())


def test_a_note_follows_its_node_and_outlives_it():
    assert e.RenameNode("a", "b").apply(GRAPH).notes["why"].node == "b"
    assert graph_to_data(e.Remove(["a"]).apply(GRAPH))["notes"] == {"why": {"text": "Because."}}


def test_a_note_about_no_node_is_a_warning():
    (problem,) = validate(graph_of(TEXT.replace("node: a", "node: gone")))
    assert (problem.severity, problem.line) == ("warning", 6)


def test_a_copied_note_is_about_the_copy_of_its_node():
    text = copy_nodes(GRAPH, ["a"], notes={"why": (230, 100)})
    note = Paste(text, (500, 0)).apply(GRAPH).notes["why_2"]
    assert (note.node, note.at) == ("a_2", (730, 0))
    assert Paste(copy_nodes(GRAPH, [], notes={"why": (0, 0)})).apply(GRAPH).notes["why_2"].node is None


def test_only_a_notes_text_can_clash():
    def edited(at, text):
        return e.Batch([e.SetNote("why", {"at": at}), e.SetNote("note", {"text": text})]).apply(GRAPH)

    merged, clashes = merge(GRAPH, edited((1, 1), "Mine"), edited((2, 2), "Theirs"))
    assert ([note.text for note in merged.notes.values()], clashes) == (["Because.", "Theirs", "Mine"], [])
    mine, theirs = (e.SetNote("why", {"text": text}).apply(GRAPH) for text in "AB")
    assert merge(GRAPH, mine, theirs)[1] == ["""\"text" of the note "why" is 'A' here and 'B' elsewhere."""]


def test_a_changed_note_is_no_new_version_of_the_graph(tmp_path):
    versions = {
        Bundle.gathered(graph).version(tmp_path).digest
        for graph in (
            GRAPH,
            e.SetNote("why", {"text": "New"}).apply(GRAPH),
            e.RemoveNotes(["why"]).apply(GRAPH),
        )
    }
    assert len(versions) == 1
