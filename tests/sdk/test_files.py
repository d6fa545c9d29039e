"""Files in a Python program: paths go in, values are in the state, and bytes come out."""

import asyncio
import io
import os
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BaseModel
from typing_extensions import TypedDict

from studio import END, START, Channel, FileValue, Flow, InputError, RunFailed, StateGraph, Store, StudioError
from studio.engine.files import Files, describe
from studio.text.file_names import media_type_of, plain_name


@pytest.fixture
def note(tmp_path):
    (path := tmp_path / "note.txt").write_bytes(b"one")
    return path


@pytest.fixture(params=["no store", "a store"])
def store(request):
    return Store(":memory:") if request.param == "a store" else None


def shout(state, ctx):
    return {"loud": ctx.files.save(ctx.files.read(state["note"]).upper(), "loud.txt")}


def test_a_path_goes_in_and_a_nodes_file_comes_out(store, note):
    runner = Flow().add_system(shout).compile(store)

    state = runner.invoke({"note": note, "more": {"all": (note, 1)}}).state

    assert state["note"] == describe(note) and state["more"] == {"all": [describe(note), 1]}
    assert runner.files.read(state["loud"]) == b"ONE"
    again = asyncio.run(runner.ainvoke({"note": state["loud"]}))
    assert again.state["loud"] == state["loud"]
    with pytest.raises(InputError, match="is not in this store"):
        Flow().add_system(shout).compile().invoke({"note": state["loud"]})


def test_files_work_in_a_subgraph_within_a_map(store, note):
    (other := note.with_name("other.txt")).write_bytes(b"two")
    graph = StateGraph({"notes": Channel(type="list"), "loud": Channel(reducer="append", default=[])})
    graph.add_node("each", kind="map", over="notes", **{"as": "note"})
    inner = Flow().add_system(shout).to_graph()
    graph.add_node("one", inner, kind="subgraph", inputs={"note": "note"}, outputs={"loud": "loud"})
    graph.add_edge(START, "each")
    graph.add_edge("each", "one", route="body")
    graph.add_edge("each", END)
    runner = graph.compile(store)

    assert list(map(runner.files.read, runner.invoke({"notes": [note, other]}).state["loud"])) == [
        b"ONE",
        b"TWO",
    ]


def test_the_same_file_is_the_same_input_and_a_changed_one_is_not(note):
    runner = Flow().add_system(lambda state, ctx: {"said": ctx.ask("Well?")}).compile(Store(":memory:"))
    first = runner.invoke({"note": note}, thread_id="t")

    assert runner.invoke({"note": note}, thread_id="t").pending == first.pending
    note.write_bytes(b"two")
    with pytest.raises(StudioError, match="paused"):
        runner.invoke({"note": note}, thread_id="t")
    assert not runner.files.has(describe(note))


class Case(TypedDict):
    scan: FileValue
    source: Path


class Typed(BaseModel):
    note: FileValue
    notes: Annotated[list[FileValue], "append"] = []
    case: Case | None = None
    folder: Path | None = None


def test_a_typed_state_has_files_where_it_declares_them_and_keeps_other_paths(note):
    seen, case = [], {"scan": note, "source": Path(note)}
    graph = StateGraph(Typed, typed=True)
    graph.add_node("look", lambda state: seen.append((state.note, state.case, state.folder)))
    graph.add_edge(START, "look")
    runner, file = graph.compile(Store(":memory:")), describe(note)

    run = runner.invoke({"note": note, "notes": [note], "case": case, "folder": note.parent}, thread_id="t")
    runner.update_state("t", {"notes": note, "folder": note}, reduce=True)
    forked = runner.get_state(runner.fork("t", 0, {"folder": Path("b"), "notes": [note] * 3}))

    assert seen == [(file, {"scan": file, "source": note}, note.parent)] and run.state["notes"] == [file]
    assert (runner.get_state("t")["notes"], runner.get_state("t")["folder"]) == ([file] * 2, str(note))
    assert graph.model.state["notes"].holds_files
    assert (forked["notes"], forked["folder"], graph.model.state["note"].type) == ([file] * 3, "b", "file")


def test_a_models_path_is_a_file_only_for_a_file_channel(store, note):
    class Given(BaseModel):
        note: Path
        where: Path

    runner = (
        Flow({"note": Channel(type="file"), "where": Channel()}).add_system(lambda state: None).compile(store)
    )

    assert runner.invoke(Given(note=note, where=note)).state == {"note": describe(note), "where": str(note)}


@pytest.mark.parametrize("value", [b"bytes", Path("a.pdf")])
def test_a_node_that_returns_no_files_value_is_told_how_to_make_one(value):
    flow = Flow({"scan": Channel(type="file")}).add_system(lambda state: {"scan": value}, name="make")

    with pytest.raises(RunFailed, match=r'"make" wrote a \w+ to channel "scan".*ctx\.files\.save'):
        flow.compile().invoke()


def test_what_is_no_file_is_refused_with_the_cause(store, note):
    runner = Flow({"note": Channel(type="file")}).add_system(shout).compile(store)
    wrong = {"No such file": note.with_name("none"), "is a folder": note.parent, "pathlib.Path": str(note)}
    if hasattr(os, "mkfifo"):
        os.mkfifo(wrong.setdefault("is a pipe", note.with_name("pipe")))

    for words, given in wrong.items():
        with pytest.raises(InputError, match=words):
            runner.invoke({"note": given})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("text", "a.txt"), "Encode text first"),
        ((io.StringIO("text"), "a.txt"), "open as text"),
        ((b"",), "needs a name"),
        ((b"", "a", "pdf"), "not a media type"),
    ],
)
def test_a_slip_in_saving_is_named(arguments, words):
    with pytest.raises(InputError, match=words):
        Files().save(*arguments)


@pytest.mark.parametrize(
    ("given", "name", "media_type"),
    [
        ("../../IMG_1.HEIC", "IMG_1.HEIC", "image/heic"),
        ("C:\\a\\b.webp", "b.webp", "image/webp"),
        ("a\r\n.csv.gz", "a__.csv.gz", "application/gzip"),
        ("..", "file", "application/octet-stream"),
        ("x" * 999 + ".Pdf", "x" * 251 + ".Pdf", "application/pdf"),
        ("a.docx", "a.docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ],
)
def test_names_are_plain_and_give_the_media_type(given, name, media_type):
    assert (plain_name(given), plain_name(name), media_type_of(name)) == (name, name, media_type)
