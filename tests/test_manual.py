"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from studio import load

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES_WITH_PYTHON = [
    "README.md",
    *(f"docs/{name}.md" for name in ("python", "running", "langgraph", "agents", "cost", "tools", "files")),
]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def worked_example(title):
    """A subsection of the rules: a graph, and a table of the order in which its nodes run."""
    return read("docs/running.md").split(f"### {title}\n")[1].split("\n## ")[0]


def stated_order(example):
    cells = re.findall(r"^\| \d+ \| (.*?) \|", example, re.MULTILINE)
    return re.findall(r"`(\w+)`", " ".join(cells))


def actual_order(example, more_edges=()):
    (graph,) = blocks(example, "yaml")
    Path("steps.py").write_text("".join(blocks(example, "python")))
    Path("example.graph.yaml").write_text(graph + "".join(f"  - {edge}\n" for edge in more_edges))
    events = []
    run = load("example.graph.yaml").compile().invoke(on_event=events.append)
    assert run.status == "completed"
    return [event.node for event in events if event.type == "node_start"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / ".studio").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STUDIO_DB", raising=False)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page}-{number}")
        for page in PAGES_WITH_PYTHON
        for number, code in enumerate(blocks(read(page), "python"))
        if code not in worked_example("An undeclared jump")  # the steps.py of a graph file, run below
    ],
)
def test_a_python_example_passes_its_own_assertions(code):
    assert "assert " in code
    exec(compile(code, "example", "exec"), {"__name__": "example"})


@pytest.mark.parametrize("title", ["Joins in cycles", "An undeclared jump"])
def test_a_worked_example_runs_in_the_stated_order(title):
    example = worked_example(title)
    assert actual_order(example) == stated_order(example)


def test_declaring_the_jump_makes_the_join_wait_for_it():
    example = worked_example("An undeclared jump")
    *before, last = actual_order(example, re.findall(r"`(\{from: .*?\})`", example))
    assert (sorted(before), last) == (["alert", "fetch", "triage"], "report")


def test_the_first_graph_can_be_followed(tmp_path):
    page = read("docs/first-graph.md")
    steps, script = blocks(page, "python")
    (tmp_path / "steps.py").write_text(steps)
    (tmp_path / "length.graph.yaml").write_text(*blocks(page, "yaml"))
    lines = [shlex.split(line, comments=True) for line in blocks(page, "sh")[0].splitlines()]
    codes = [
        subprocess.run([sys.executable, "-m", *line], stdin=subprocess.DEVNULL).returncode for line in lines
    ]
    assert codes == [0, 3, 0, 0]
    assert "accept" in (tmp_path / "length.svg").read_text(encoding="utf-8")
    exec(script, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
