import json
import random
import re
from contextlib import suppress
from difflib import ndiff
from pathlib import Path

import pytest
import yaml

from studio.errors import StudioError
from studio.graph import edits as e
from studio.graph.edits.clipboard import Paste, copy_nodes
from studio.graph.files.graph_file import graph_to_data
from studio.graph.files.yaml_patch import patch_text
from studio.graph.model import Edge
from tests.graph.review import TEXT, graph_of


def saved(edit, text=TEXT, file=None):
    return patch_text(text, edit.apply(graph_of(text, file)))[0]


def diff(edit, text=TEXT, file=None):
    return [line for line in ndiff(text.split("\n"), saved(edit, text, file).split("\n")) if line[0] in "+-"]


def test_an_unchanged_graph_keeps_every_byte():
    assert saved(e.Batch([])) == TEXT


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (e.MoveNodes({"write": (120, 30.2)}), ["-   write: [0, 120]", "+   write: [120, 30]"]),
        (e.MoveNodes({"good": (1, 2)}), ["+   good: [1, 2]"]),
        (
            e.UpdateNode("write", {"timeout": 5}),
            ["-     timeout: 60  # seconds", "+     timeout: 5  # seconds"],
        ),
        (e.UpdateNode("write", {"into": None}), ["-     into: draft"]),
        (
            e.UpdateNode("write", {"retry": {"attempts": 3, "wait": 4}}),
            [
                "-     retry: {attempts: 3, wait: 1, backoff: 2}",
                "+     retry: {attempts: 3, wait: 4, backoff: 2}",
            ],
        ),
        (
            e.SetChannel("score", {"default": False}),
            [
                "-   score: { type: number,  default: 0 }   # from 0 to 1",
                "+   score: { type: number,  default: false }   # from 0 to 1",
            ],
        ),
        (e.AddNode("yes", "set", {"values": {"score": 1}}), ['+   "yes": {kind: set, values: {score: 1}}']),
        (e.Connect(Edge(source="grade", target="END")), ["+ - {from: grade, to: END}"]),
        (e.Remove(edges=[graph_of().edges[4]]), ["- - {from: good, to: sign_off, route: true}"]),
        (e.SetInterrupt("good", "before", True), ["- interrupt_before: []", "+ interrupt_before: [good]"]),
        (e.UpdateGraph({"description": "One.\nTwo."}), ["+ description: |-", "+   One.", "+   Two."]),
    ],
)
def test_an_edit_changes_only_its_own_lines(edit, lines):
    assert sorted(diff(edit)) == sorted(lines)


def test_a_renamed_node_keeps_its_place_and_comments():
    assert saved(e.RenameNode("grade", "mark")) == re.sub(r" grade\b", " mark", TEXT)
    assert saved(e.RenameNode("give_up", "quit")) == TEXT.replace("give_up", "quit")


def test_removing_the_last_entry_of_a_section_keeps_the_comments_within():
    assert "# Either way" in saved(e.Remove(edges=graph_of().edges))


def test_a_broken_node_and_a_dangling_edge_survive_a_save():
    text = "nodes:\n  a: {kind: teleport,   to: Mars}\n  b:\nedges:\n  - {from: a, to: gone}\n"
    assert saved(e.MoveNodes({"a": (0, 0)}), text) == text + "layout:\n  a: [0, 0]\n"


def test_editing_an_anchor_leaves_those_that_use_it_as_they_were():
    text = "nodes:\n  a: &base\n    kind: set  # shared\n    timeout: 5\n  b: *base\n  c: {<<: *base}\n"
    assert "b: *base" in saved(e.UpdateNode("c", {"timeout": None}), text)
    after = saved(e.UpdateNode("a", {"timeout": 6}), text)
    assert [node.timeout for node in graph_of(after).nodes.values()] == [6, 5, 5]
    assert "    kind: set  # shared" in after


def test_a_json_file_keeps_its_format():
    text = json.dumps({"$schema": "x", **graph_to_data(graph_of())}, indent=2)
    lines = diff(e.UpdateNode("write", {"timeout": 5}), text, Path("a.graph.json").absolute())
    assert lines == ['-       "timeout": 60', '+       "timeout": 5']


def random_edit(graph, pick):
    names = [*graph.nodes, "END"]
    name, other = pick.choice(names), pick.choice(names)
    word = pick.choice(["a", "no", "x: y", "数据", "# b", "two\nlines\n", "long " * 30, "1.0", "'"])
    return pick.choice(
        [
            e.AddNode(word, "set", {"values": {word: [1, {word: word}]}}, (1, 2)),
            e.UpdateNode(name, {"description": pick.choice([word, None])}),
            e.UpdateNode(name, {pick.choice(["prompt", "router", "kind"]): pick.choice([word, None, "llm"])}),
            e.Remove([name]),
            e.Remove(edges=pick.sample(graph.edges, min(2, len(graph.edges)))),
            e.Connect(Edge(source=name, target=other)),
            e.RenameNode(name, word),
            e.RenameChannel(pick.choice([*graph.state, "x"]), pick.choice("pqr")),
            e.MoveNodes({name: (pick.randrange(3), pick.randrange(3))}),
            e.SetChannel(word, {"default": pick.choice([[], {}, word, [word, 1], None])}),
            e.SetGroup(word, [name, other]),
            e.SetInterrupt(name, "before", pick.random() < 0.5),
            Paste(copy_nodes(graph, [name, other])),
        ]
    )


STYLES = {
    "by hand": TEXT,
    "blocks": yaml.safe_dump(graph_to_data(graph_of()), sort_keys=False, indent=4, width=40),
    "flow": yaml.safe_dump(graph_to_data(graph_of()), sort_keys=False, default_flow_style=True),
    "empty": "",
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("seed", range(6))
def test_random_edits_are_saved_exactly_and_in_place(style, seed):
    # A rewrite of the whole file would move the last comment to the top.
    pick, text = random.Random(seed), STYLES[style] or "format: 1\n"
    text += "# Last.\n"
    graph = graph_of(text)
    for _ in range(25):
        with suppress(StudioError):
            graph = random_edit(graph, pick).apply(graph)
        text = patch_text(text, graph)[0]
        assert graph_of(text) == graph
        assert list(graph_of(text).nodes) == list(graph.nodes)
        assert text.endswith("# Last.\n")
