"""Undo takes back its author's own edit, and never what another tab or program has done since."""

import pytest

from studio.errors import Conflict
from studio.graph import edits
from studio.graph.model import Edge
from studio.service.workspace.documents import Documents
from studio.service.workspace.project import Project

pytestmark = pytest.mark.anyio

TEXT = "nodes:\n  a: {kind: set}\n  b: {kind: set}\nlayout: {a: [0, 0], b: [0, 100]}\n"


@pytest.fixture
async def document(tmp_path):
    (tmp_path / "g.graph.yaml").write_text(TEXT, encoding="utf-8")
    documents = Documents(Project(tmp_path))
    yield await documents.open("g.graph.yaml")
    await documents.close()


def by(author, document):
    document.author = lambda: author
    return document


async def test_each_author_has_their_own_undo_and_redo(document):
    by("one", document).apply(edits.UpdateGraph({"budget": 1}))
    by("two", document).apply(edits.UpdateGraph({"name": "Two"}))

    assert by("one", document).undo()
    assert (document.graph.budget, document.graph.name, document.can_undo) == (None, "Two", False)
    assert not by("two", document).can_redo
    assert by("one", document).redo()
    assert (document.graph.budget, document.graph.name) == (1, "Two")


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (edits.UpdateGraph({"budget": 1}), edits.UpdateGraph({"budget": 2})),
        (edits.MoveNodes({"a": (10, 10)}), edits.MoveNodes({"a": (20, 20)})),
        (edits.AddNode("c", "set"), edits.UpdateNode("c", {"description": "Theirs"})),
        (edits.AddNode("c", "set"), edits.Connect(Edge(source="a", target="c"))),
    ],
)
async def test_an_edit_that_another_has_built_on_is_skipped(document, mine, theirs):
    by("one", document).apply(mine)
    graph = by("two", document).apply(theirs)

    with pytest.raises(Conflict, match="another tab or program"):
        by("one", document).undo()
    assert (document.graph, document.can_undo) == (graph, False)


async def test_a_node_that_was_moved_outside_stays_where_it_is(document):
    document.apply(edits.MoveNodes({"a": (11, 11), "b": (12, 12)}))
    await document.flush()
    document.file.write_text(document.file.read_text(encoding="utf-8").replace("11", "50"), encoding="utf-8")
    await document.flush()

    document.undo()
    assert document.graph.layout == {"a": (50, 50), "b": (0, 100)}
