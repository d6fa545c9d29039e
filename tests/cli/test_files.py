"""Files on the command line: `--set KEY=@PATH` gives them, and `show --save` gives them back."""

import os
from pathlib import Path

import pytest

from studio.engine.files import describe

GRAPH = """
state:
  scan: {type: file}
  spare: {type: file}
  pages: {type: list}
  notes: {type: list, schema: {type: array, items: {format: file}}}
  anything: {}
  text: {type: string}
  chat: {type: messages}
output: scan
nodes:
  check: {kind: approval, show: [spare], edit: [scan]}
edges: [{from: START, to: check}, {from: check, to: END, route: approve}]
"""
CONTENTS = {"a.pdf": b"%PDF a", "b.pdf": b"%PDF b", "in/a.pdf": b"%PDF c", "n.txt": b"hi", "l.json": b"[1]"}


@pytest.fixture(autouse=True)
def documents(folder):
    (folder / "in").mkdir()
    for name, content in {
        **CONTENTS,
        "old.xls": b"\xd0\xcf\x11\xe0",
        "scan.graph.yaml": GRAPH.encode(),
    }.items():
        (folder / name).write_bytes(content)


def file(name):
    return describe(Path(name))


def run(studio, *settings):
    return studio("run", "scan.graph.yaml", "--thread=t", "--json", *(f"--set={each}" for each in settings))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["scan=@n.txt"], lambda: file("n.txt")),
        (["pages=@a.pdf"], lambda: [file("a.pdf")]),
        (["pages=@b.pdf", "pages=@n.txt"], lambda: [file("b.pdf"), file("n.txt")]),
        (["pages=@**/a.pdf"], lambda: [file("a.pdf"), file("in/a.pdf")]),
        (["pages=@l.json"], lambda: [1]),
        (["pages=@*.txt"], lambda: [file("n.txt")]),
        (["anything=@b*.pdf"], lambda: [file("b.pdf")]),
        (["anything=@old.xls"], lambda: file("old.xls")),
        (["notes=@l.json"], lambda: [file("l.json")]),
        (["anything=@a.pdf"], lambda: file("a.pdf")),
        (["anything=@n.txt"], lambda: "hi"),
        (["text=@l.json", "text=@n.txt"], lambda: "hi"),
        (["chat=@a.pdf"], lambda: [{"role": "user", "content": [{"type": "file", "file": file("a.pdf")}]}]),
    ],
)
def test_a_path_is_read_as_its_channel_asks(studio, settings, expected):
    assert run(studio, *settings).json["state"][settings[0].partition("=")[0]] == expected()


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("scan=a.pdf", "give @PATH"),
        ("scan=@none.pdf", "There is no file none.pdf"),
        ("scan=@*.pdf", "holds one file, but 2 were given"),
        ("pages=@n.txt", "is not a list in JSON"),
        ("text=@*.txt", "is a pattern"),
        ("scan=@in", "is a folder"),
    ],
)
def test_a_slip_is_named_and_creates_no_store(studio, setting, words):
    outcome = studio("run", "scan.graph.yaml", "--set", setting)

    assert (outcome.code, words in outcome.err, Path(".studio").exists()) == (2, True, False), outcome.err


def test_answers_edits_and_forks_take_files_and_show_saves_them(studio):
    run(studio, "scan=@n.txt", "pages=@**/a.pdf")
    assert "spare: null" in studio("show", "t").out

    done = studio("resume", "t", "--choice=approve", "--set=scan=@b.pdf", "--set=spare=@a.pdf")
    assert (done.out, "show t --save" in done.err) == ("b.pdf (application/pdf, 6 bytes)\n", True)
    assert "  spare: a.pdf (application/pdf, 6 bytes)\n" in studio("show", "t").out
    assert studio("fork", "t", "--at=0", "--set=scan=@l.json", "--json").json["state"]["scan"] == file(
        "l.json"
    )

    Path("out").mkdir()
    Path("out/b.pdf").write_bytes(b"mine")
    for _ in range(2):
        assert len(studio("show", "t", "--save=out", "--json").json["saved"]) == 3
    assert {each.name: each.read_bytes() for each in Path("out").iterdir()} == {
        "a.pdf": b"%PDF a",
        "a (2).pdf": b"%PDF c",
        "b.pdf": b"mine",
        "b (2).pdf": b"%PDF b",
    }
    assert "Cannot save" in studio("show", "t", "--save=n.txt").err


def test_prune_gives_a_files_space_back(studio):
    Path("a.pdf").write_bytes(os.urandom(5_000_000))
    run(studio, "scan=@a.pdf")

    assert studio("prune", "--status=paused", "--yes", "--json").json["freed"] > 4_900_000


def test_a_document_for_a_text_channel_gets_a_warning(studio):
    result = studio("run", "scan.graph.yaml", "--set=text=@a.pdf")

    assert "a.pdf is read as if it were text" in result.err
