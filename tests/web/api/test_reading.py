"""Graphs, diagrams and costs over HTTP."""

import csv
import struct
import time
from xml.etree import ElementTree

import pytest

from studio.diagram.export import FORMATS


def words_in(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def test_graphs_are_listed_with_broken_and_python_ones(api, server):
    (server.folder / "broken.graph.yaml").write_text("nodes: [", encoding="utf-8")

    graphs = {each["path"]: each for each in api.get("/graphs").json()["items"]}

    assert graphs["flows/review.graph.yaml"]["name"] == "Review"
    assert graphs["broken.graph.yaml"]["error"]
    assert "flows/built.py:graph" in graphs


def test_a_graph_with_errors_can_be_read_but_not_run(api, server):
    (server.folder / "dangling.graph.yaml").write_text("edges: [{from: START, to: gone}]", encoding="utf-8")

    read = api.get("/graphs/dangling.graph.yaml").json()
    run = api.post("/threads", json={"graph": "dangling.graph.yaml"})

    assert read["definition"]["edges"] == [{"from": "START", "to": "gone"}]
    assert (run.status_code, run.json()["type"]) == (422, "GraphError")
    assert run.json()["problems"] == [each for each in read["problems"] if each["severity"] == "error"] != []


@pytest.mark.parametrize("format", FORMATS)
def test_a_graph_comes_in_every_format(api, format):
    response = api.get("/graphs/flows%2Freview.graph.yaml/diagram", params={"format": format, "width": 400})

    assert response.headers["content-type"] == FORMATS[format]
    if format == "png":
        assert struct.unpack(">I", response.content[16:20]) == (400,)
    else:
        assert "sign_off" in response.text


def test_a_graph_comes_as_a_slide_with_or_without_its_notes(api, server):
    (server.folder / "noted.graph.yaml").write_text("notes: {why: {text: Because}}\n", encoding="utf-8")

    slide = api.get("/graphs/noted.graph.yaml/diagram", params={"slide": True}).text
    bare = api.get("/graphs/noted.graph.yaml/diagram", params={"notes": False}).text

    assert 'width="1920" height="1080"' in slide
    assert ("Because" in slide, "Because" in bare) == (True, False)


def test_a_runs_diagram_shows_its_visits_and_cost(api, start):
    counted, reviewed = start("count", {"up_to": 7})[0], start("review")[0]
    cost = api.get(f"{reviewed}/costs").json()["total"]

    assert "7 visits" in words_in(api.get(f"{counted}/diagram").content)
    assert f"paused · ${cost:.4f} example" in words_in(api.get(f"{reviewed}/diagram").content)


def test_costs_are_grouped_filtered_and_given_as_csv(api, start):
    since = time.time()
    names = {start("review")[1]["thread_id"] for _ in range(2)}

    report = api.get("/costs", params={"by": ["thread", "node"], "since": since}).json()
    table = api.get("/costs", params={"by": "graph", "since": since, "format": "csv"})

    assert {(row["thread"], row["node"]) for row in report["rows"]} == {(name, "write") for name in names}
    [row] = csv.DictReader(table.text.splitlines())
    assert (row["graph"], row["calls"], float(row["example_cost"])) == (
        "flows/review.graph.yaml",
        "2",
        report["total"],
    )
    assert api.get("/costs", params={"graph": "other.graph.yaml"}).json()["rows"] == []
    assert api.get("/threads/nobody/costs").status_code == 404
