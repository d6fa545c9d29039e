"""SVG is measured in a real browser, and PNG by its pixels."""

import base64
import random
import re
import struct
from xml.etree import ElementTree

import pytest

from studio.diagram.export import render
from studio.diagram.overlay import NodeRun, Overlay
from studio.errors import InputError
from studio.graph.kinds import KINDS
from studio.graph.model import Edge, Graph
from tests.diagram.graphs import SHAPES, chain, declared_edges, drawn_names, fan, make, review, tangle

FAULTS = """async () => {
  await document.fonts.ready;
  const svg = document.querySelector("svg");
  const inside = (p, b, by) =>
    p.x > b.x - by && p.x < b.x + b.width + by && p.y > b.y - by && p.y < b.y + b.height + by;
  const corners = (b) => [b, { x: b.x + b.width, y: b.y + b.height }];
  const overlap = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const cards = [...svg.querySelectorAll("[data-node]")].map((card) => ({
    name: card.dataset.node,
    box: (card.querySelector("rect:nth-of-type(2)") ?? card).getBBox(),
    texts: [...card.querySelectorAll(":scope > g > text")],
  }));
  const faults = [];
  for (const { name, box, texts } of cards) {
    for (const text of texts) {
      if (!corners(text.getBBox()).every((p) => inside(p, box, 0))) faults.push(`text leaves ${name}`);
    }
  }
  for (const edge of svg.querySelectorAll("[data-from]")) {
    const line = edge.firstChild;
    for (let at = 0; at < line.getTotalLength(); at += 12) {
      const point = line.getPointAtLength(at);
      const hit = cards.find((card) => inside(point, card.box, -2));
      if (hit) faults.push(`${edge.dataset.from} to ${edge.dataset.to} goes through ${hit.name}`);
    }
  }
  const labels = [...svg.querySelectorAll(":scope > text")].map((text) => [text.textContent, text.getBBox()]);
  for (const [text, box] of labels) {
    const others = [...labels.map((label) => label[1]), ...cards.map((card) => card.box)];
    if (others.some((other) => other !== box && overlap(box, other))) faults.push(`${text} is covered`);
  }
  for (const part of svg.querySelectorAll(":scope > g, :scope > text")) {
    if (!corners(part.getBBox()).every((p) => inside(p, svg.viewBox.baseVal, 0))) faults.push("cut off");
  }
  return [...new Set(faults)];
}"""

INK = """async (data) => {
  const image = await createImageBitmap(await (await fetch("data:image/png;base64," + data)).blob());
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = new Uint32Array(context.getImageData(0, 0, image.width, image.height).data.buffer);
  let [left, right] = [image.width, 0];
  pixels.forEach((pixel, at) => {
    const x = at % image.width;
    if (pixel !== pixels[0]) [left, right] = [Math.min(left, x), Math.max(right, x)];
  });
  return { left, right, background: [...context.getImageData(0, 0, 1, 1).data] };
}"""


def svg(graph, **options):
    return ElementTree.fromstring(render(graph, "svg", **{"on_warning": lambda _: None} | options))


def cards(picture):
    return {card.get("data-node"): card for card in picture.findall("{*}g[@data-node]")}


def words(part):
    return ["".join(text.itertext()) for text in part.findall(".//{*}text")]


def edges(picture, only=""):
    lines = picture.findall(f"{{*}}g[@data-from]{only}")
    return sorted((line.get("data-from"), line.get("data-to"), line.get("data-label")) for line in lines)


def size(png):
    assert png.startswith(b"\x89PNG")
    return struct.unpack(">II", png[16:24])


@pytest.mark.parametrize("name", SHAPES)
def test_a_picture_has_exactly_the_nodes_labels_edges_and_groups(name):
    graph = SHAPES[name]
    picture = svg(graph)

    assert sorted(cards(picture)) == drawn_names(graph)
    assert edges(picture) == declared_edges(graph)
    for node in graph.nodes:
        assert node in (words(cards(picture)[node])[0], "".join(words(cards(picture)[node])[:2]))
    assert {*graph.groups, *(edge.route for edge in graph.edges if edge.route)} <= set(words(picture))


@pytest.mark.parametrize("direction", ["TD", "LR"])
def test_nothing_is_covered_or_cut_off_and_no_edge_goes_through_a_node(open_page, subtests, direction):
    graphs = {name: SHAPES[name] for name in list(SHAPES)[:7]} | {n: tangle(30, n, reach=5) for n in range(5)}
    graphs["many routes"] = make([("a", "b", f"route {n}") for n in range(5)] + [("b", "b"), ("b", "a")])
    for name, graph in graphs.items():
        with subtests.test(str(name)):
            picture = render(graph, "svg", direction=direction, on_warning=lambda _: None).decode()

            assert open_page(f"<meta charset=utf-8>{picture}").evaluate(FAULTS) == []


def test_saved_positions_are_used_and_an_edge_goes_round_what_is_in_its_way(open_page):
    layout = {"START": (64, 0), "a": (0, 100), "b": (0, 200), "c": (0, 300), "d": (260, 300), "e": (520, 300)}
    graph = make(
        [("START", "a"), ("a", "c"), ("c", "e", "error"), ("e", "a")], {"b": {}, "d": {}}, layout=layout
    )
    box = cards(svg(graph))["e"].findall("{*}rect")[1]

    assert (box.get("x"), box.get("y")) == ("520", "300")
    assert open_page(f"<meta charset=utf-8>{render(graph, 'svg').decode()}").evaluate(FAULTS) == []


def test_no_edge_goes_through_nodes_that_are_scattered_by_hand(open_page):
    for seed in range(4):
        chance, graph = random.Random(seed), tangle(22, seed)
        cells = chance.sample([(x, y) for x in range(5) for y in range(5)], 24)
        corners = ((x * 250 + y % 2 * 120, y * 100 + chance.randrange(14)) for x, y in cells)
        layout = dict(zip(["START", *graph.nodes, "END"], corners, strict=True))
        picture = render(graph.model_copy(update={"layout": layout}), "svg").decode()

        faults = open_page(f"<meta charset=utf-8>{picture}").evaluate(FAULTS)

        assert [fault for fault in faults if "goes through" in fault] == []


def test_each_kind_has_its_icon_and_hue():
    picture = svg(make([], {kind: {"kind": kind} for kind in KINDS}))

    for kind, settings in KINDS.items():
        icon = cards(picture)[kind].find(".//{*}use")
        assert icon.get("fill") == settings.hue
        assert picture.find(f".//{{*}}path[@id='{icon.get('href')[1:]}']").get("d")
        assert settings.icon in icon.get("href")


def test_summaries_interrupts_and_stand_ins_are_shown():
    drawn = cards(svg(review()))

    assert words(drawn["write"]) == ["write", "writer · gpt-5-mini"]
    assert words(drawn["check facts"]) == ["check facts", "checker · scripted", "stand-in"]
    assert words(drawn["publish"]) == ["publish", "steps.py:work", "pause before"]


def test_a_run_shows_its_path_and_what_each_node_cost():
    graph = review()
    overlay = Overlay(
        nodes={
            "write": NodeRun("done", visits=2, seconds=3.9, cost=0.0042),
            "check facts": NodeRun("failed", visits=1, seconds=0.012, unpriced=True),
        },
        edges=[*graph.edges[:2], Edge(source="write", target="publish", kind="jump")],
        caption="Thread t1",
    )

    picture = svg(graph, overlay=overlay)

    drawn = cards(picture)
    assert "2 visits · 3.9 s · $0.0042" in words(drawn["write"])
    assert "1 visit · 12 ms · cost unknown" in words(drawn["check facts"])
    assert [drawn[name].get("data-status") for name in ("check facts", "grade")] == ["failed", "idle"]
    assert "Thread t1 · over $0.0042" in words(picture)
    assert edges(picture, "[@data-state='taken']") == [
        ("START", "write", ""),
        ("write", "check facts", ""),
        ("write", "publish", "jump"),
    ]


def test_a_dangling_edge_is_drawn_to_a_flagged_node():
    picture = svg(Graph(edges=[Edge(source="START", target="gone")]))

    assert words(cards(picture)["gone"]) == ["gone", "no such node"]


def test_characters_that_cannot_be_printed_are_shown_as_escapes():
    assert words(cards(svg(chain(["a\n\x00b"])))[r"a\n\x00b"])[0] == r"a\n\x00b"


@pytest.mark.parametrize(("width", "height"), [(800, 600), (1920, 1080), (333, 1001), (1, 1)])
def test_a_picture_is_exactly_the_size_asked_for(width, height):
    picture = svg(review(), width=width, height=height)

    assert size(render(review(), "png", width=width, height=height)) == (width, height)
    assert (picture.get("width"), picture.get("height")) == (str(width), str(height))


def test_one_side_sets_the_other():
    width, height = size(render(review(), "png"))

    assert size(render(review(), "png", width=width // 2)) == (width // 2, pytest.approx(height / 2, abs=2))


@pytest.mark.parametrize(("theme", "background"), [("light", [248, 250, 252]), ("dark", [11, 17, 32])])
def test_a_graph_far_wider_than_the_picture_is_fitted_whole(open_page, theme, background):
    png = render(fan(12), "png", width=800, height=600, theme=theme)

    ink = open_page("").evaluate(INK, base64.b64encode(png).decode())

    assert 3 < ink["left"] < 20
    assert 780 < ink["right"] < 797
    assert ink["background"] == [*background, 255]


@pytest.mark.parametrize(
    "pair", [("cat", "dog"), ("кот", "пёс"), ("数据", "结果"), ("a 数", "a 据"), ("אב", "גד")]
)
def test_a_png_draws_its_text_or_says_that_it_cannot(pair):
    said = []

    first, second = (render(chain([name]), "png", on_warning=said.append) for name in pair)

    assert first != second or (said and not pair[0].isascii())


@pytest.mark.parametrize("format", ["png", "svg"])
def test_a_label_that_no_font_covers_is_named_in_a_warning(format):
    with pytest.warns(UserWarning, match='No installed font can draw U.10FFFD in "odd \U0010fffd"'):
        render(chain(["odd \U0010fffd"]), format)


def test_a_long_name_is_wrapped_and_only_cut_with_a_warning():
    long, too_long = "Check whether the reply mentions a refund", "word " * 40
    said = []

    drawn = cards(svg(chain([long, too_long]), on_warning=said.append))

    assert "".join(words(drawn[long])[:2]) == long
    assert words(drawn[too_long])[1].endswith("…")
    assert len(said) == 1
    assert re.match(r'"word word.*too long', said[0])


def test_a_thousand_nodes_are_drawn_and_a_png_says_when_they_are_too_small_to_read():
    graph = tangle(1000, seed=1)
    said = []

    assert edges(svg(graph)) == declared_edges(graph)
    assert edges(svg(fan(1000))) == declared_edges(fan(1000))
    assert size(render(graph, "png", width=1600, height=1200)) == (1600, 1200)
    assert max(size(render(chain([str(n) for n in range(1000)]), "png", on_warning=said.append))) == 16384
    assert said == ["The graph is too large for its text to be read in a PNG. Use SVG or HTML."]


def test_a_png_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="100000 by 100000 is too large"):
        render(review(), "png", width=100_000, height=100_000)


def test_nodes_that_were_placed_very_far_apart_are_drawn():
    layout = {"a": (0, 0), "b": (1e9, 1e9)}
    graph = make([("START", "a"), ("a", "b"), ("b", "a")], layout=layout)

    drawn = ElementTree.fromstring(render(graph, "svg"))

    assert len(drawn.findall(".//*[@data-from]")) == 3
