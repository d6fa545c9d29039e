"""The text is drawn by the real mermaid.js, and what it drew is compared with the graph."""

import subprocess
import sys

import pytest

from studio.diagram.export import render
from studio.diagram.mermaid import as_mermaid
from studio.diagram.view import visualize
from studio.graph.model import Graph
from tests.diagram.graphs import SHAPES, chain, declared_edges, drawn_names, nested, review

READ = """async (text) => {
  const { mermaid } = await import("mermaid/index.js");
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  const [edges, groups, direction] = [db.getEdges(), db.getSubGraphs(), db.getDirection()];
  const main = document.querySelector("main");
  main.innerHTML = (await mermaid.render("drawn" + Math.round(performance.now()), text)).svg;
  const lines = (label) => {
    label.querySelectorAll("br").forEach((br) => br.replaceWith("\\n"));
    return label.textContent.split("\\n");
  };
  const nodes = Object.fromEntries(
    [...main.querySelectorAll("g.node")].map((node) => [node.id.match(/(n\\d+)-\\d+$/)[1], lines(node)]),
  );
  const labels = [...main.querySelectorAll(".edgeLabel > .label[data-id]")];
  const label = (id) => labels.filter((l) => l.dataset.id.includes(id)).map((l) => l.textContent).join("");
  const clusters = [...main.querySelectorAll("g.cluster")];
  return {
    nodes: Object.values(nodes),
    edges: edges.map((edge) => [
      nodes[edge.start][0],
      nodes[edge.end][0],
      label(edge.start === edge.end ? `${edge.start}-cyclic` : edge.id) || label(edge.id),
    ]),
    groups: Object.fromEntries(groups.map((group) => [
      clusters.find((cluster) => cluster.id.endsWith(group.id)).textContent,
      group.nodes.map((id) => nodes[id][0]).sort(),
    ])),
    title: main.querySelector(".flowchartTitleText")?.textContent ?? null,
    direction,
  };
}"""


@pytest.fixture
def draw(open_page):
    page = open_page(visualize(chain(["a"]), "mermaid").html)
    page.wait_for_selector("body[data-ready]", state="attached")
    return lambda text: page.evaluate(READ, text)


def test_mermaid_draws_exactly_the_nodes_labels_edges_and_groups(draw, subtests):
    for name, graph in SHAPES.items():
        with subtests.test(name):
            drawn = draw(as_mermaid(graph))

            assert sorted(lines[0] for lines in drawn["nodes"]) == drawn_names(graph)
            assert sorted(map(tuple, drawn["edges"])) == declared_edges(graph)
            assert drawn["groups"] == {group: sorted(members) for group, members in graph.groups.items()}
            assert drawn["title"] == (graph.name and graph.name.replace("<", "＜"))


def test_interrupts_and_stand_ins_are_said_under_the_name(draw):
    nodes = draw(as_mermaid(review()))["nodes"]

    assert ["publish", "(pauses before)"] in nodes
    assert ["check facts", "(scripted stand-in)"] in nodes


def test_direction_and_style_can_be_chosen(draw):
    plain = as_mermaid(nested(), "LR", style=False)

    assert draw(plain)["direction"] == "LR"
    assert "#" not in plain
    assert "classDef kind_map" in as_mermaid(nested())
    assert draw(render(nested(), "mmd", theme="dark").decode())["direction"] == "TB"
    assert draw(as_mermaid(Graph()))["nodes"] == [["START"]]


def test_nothing_is_printed_and_the_text_is_the_same_in_every_process():
    program = (
        "import sys; from studio.diagram.mermaid import as_mermaid; from tests.diagram.graphs import review;"
        "sys.stdout.buffer.write(as_mermaid(review()).encode()); assert 'nicegui' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)

    assert (done.stdout.decode(), done.stderr) == (as_mermaid(review()), b"")
