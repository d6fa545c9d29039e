"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / ".studio").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STUDIO_DB", raising=False)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page}-{number}")
        for page in ("README.md", "docs/python.md", "docs/running.md", "docs/langgraph.md", "docs/agents.md")
        for number, code in enumerate(blocks(page, "python"))
    ],
)
def test_a_python_example_passes_its_own_assertions(code):
    assert "assert " in code
    exec(compile(code, "example", "exec"), {"__name__": "example"})


def test_the_first_graph_can_be_followed(tmp_path):
    page = "docs/first-graph.md"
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
