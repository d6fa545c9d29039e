import asyncio
import os
from contextlib import asynccontextmanager
from importlib.util import find_spec

import pytest

from studio.errors import Conflict, NotFound
from studio.graph import edits as e
from studio.graph.files.graph_file import read_graph
from studio.service.workspace.documents import Documents
from studio.service.workspace.project import Project
from studio.service.workspace.watcher import FileChange, Watcher
from tests.graph.review import TEXT, write_review

pytestmark = pytest.mark.anyio
REVIEW = "review.graph.yaml"
SLOWER = e.UpdateNode("write", {"timeout": 90})


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": find_spec("uvloop") is not None}  # as the server does


@pytest.fixture
async def documents(tmp_path):
    write_review(tmp_path)
    documents = Documents(Project(tmp_path))
    yield documents
    await documents.close()


@pytest.fixture
async def document(documents):
    return await documents.open(REVIEW)


@asynccontextmanager
async def watching(documents):
    watcher = Watcher(documents.project)
    watcher.subscribers.add(documents.files_changed)
    await watcher.start()
    try:
        yield watcher
    finally:
        await watcher.stop()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def on_disk(document):
    return document.file.read_bytes().decode()


def save_outside(document, text):
    document.file.write_bytes(text.encode())


async def test_an_edit_reaches_every_tab_at_once_and_is_saved_by_itself(documents, document):
    heard = []
    (await documents.open(document.file)).subscribe(lambda change: 1 / 0)
    document.subscribe(lambda change: heard.append((change.kind, document.status)))

    document.apply(SLOWER)

    assert heard == [("graph", "saving"), ("status", "saving")]
    await until(lambda: document.status == "saved")
    assert on_disk(document) == TEXT.replace("timeout: 60", "timeout: 90")


async def test_no_edit_is_lost_while_saves_are_under_way(document):
    saves = []
    document.refresh(0)
    for n in range(40):
        document.apply(e.AddNode(f"n{n}", "set"))
        saves.append(asyncio.create_task(document.flush()))
        await asyncio.sleep(0.001)
        if n % 2:
            saves[-1].cancel()
    await document.flush()
    assert len(read_graph(document.file).nodes) == 46


async def test_undo_brings_back_the_very_text_and_redo_the_edit(document):
    texts = [TEXT]
    for edit in (e.Remove(["write", "grade"]), e.RenameChannel("score", "mark"), e.RemoveGroup("Drafting")):
        document.apply(edit)
        await document.flush()
        texts.append(on_disk(document))

    for turn, expected in [(document.undo, texts[2::-1]), (document.redo, texts[1:])]:
        for text in expected:
            assert turn()
            await document.flush()
            assert on_disk(document) == text
        assert not turn()


async def test_typing_in_one_field_is_one_step_and_no_change_is_none(document):
    for prompt in ("H", "Hi"):
        document.apply(e.UpdateNode("write", {"prompt": prompt}), gesture="prompt")
    document.apply(e.MoveNodes({"write": (0, 120)}))
    document.undo()
    assert (document.graph, document.can_undo) == (read_graph(document.file), False)


async def test_an_edit_from_a_tab_that_is_behind_merges_or_is_refused(document):
    seen = document.revision
    document.apply(SLOWER)

    node = document.apply(e.UpdateNode("write", {"prompt": "Hi"}), seen).nodes["write"]

    assert (node.timeout, node.prompt) == (90, "Hi")
    with pytest.raises(Conflict, match="timeout"):
        document.apply(e.UpdateNode("write", {"timeout": 1}), seen)


async def test_an_outside_save_merges_with_unsaved_edits_and_outlives_undo(document):
    theirs, untouched = "# Theirs\n" + TEXT.replace("0.8", "0.9"), document.graph.nodes["grade"]
    document.apply(SLOWER)
    save_outside(document, theirs)
    await document.flush()

    assert on_disk(document) == theirs.replace("timeout: 60", "timeout: 90")
    assert document.graph.nodes["grade"] is untouched
    document.undo()
    await document.flush()
    assert on_disk(document) == theirs


@pytest.mark.parametrize(("keep", "timeout"), [("mine", 90), ("theirs", 30)])
async def test_a_true_conflict_waits_for_the_user(document, keep, timeout):
    theirs = TEXT.replace("timeout: 60", "timeout: 30").replace("0.8", "0.9")
    document.apply(e.Batch([SLOWER, e.UpdateGraph({"budget": 2})]))
    save_outside(document, theirs)
    await document.flush()
    assert (document.status, len(document.conflicts), on_disk(document)) == ("conflict", 1, theirs)

    await document.resolve(keep)

    assert on_disk(document) == theirs.replace("0.50", "2").replace("timeout: 30", f"timeout: {timeout}")
    assert document.status == "saved"


@pytest.mark.parametrize("broken", ["nodes: [", ""])
async def test_an_invalid_file_keeps_the_picture_and_is_never_overwritten(document, broken):
    save_outside(document, broken)
    document.apply(SLOWER)
    await document.flush()
    assert (document.status, len(document.graph.nodes), on_disk(document)) == ("invalid", 6, broken)
    assert str(document.error).startswith(REVIEW)

    save_outside(document, TEXT)
    await document.flush()

    assert (document.status, document.error) == ("saved", None)
    assert "timeout: 90" in on_disk(document)


async def test_edits_that_cannot_be_saved_are_set_aside_on_closing(document, tmp_path):
    save_outside(document, "nodes: [")
    document.apply(SLOWER)
    await document.close()
    assert read_graph(tmp_path / ".studio" / "unsaved" / REVIEW).nodes["write"].timeout == 90


async def test_a_file_that_was_never_readable_takes_no_edits(documents):
    documents.project.write("bad.graph.yaml", b"nodes: [")
    document = await documents.open("bad.graph.yaml")
    with pytest.raises(Conflict):
        document.apply(e.AddNode("a", "set"))
    assert (document.loaded, document.status) == (False, "invalid")


async def test_a_full_disk_is_reported_and_the_edit_is_saved_later(document, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", disk_full)
        document.apply(SLOWER)
        await document.flush()
    assert (document.status, "No space" in str(document.error), on_disk(document)) == ("failed", True, TEXT)
    await until(lambda: document.status == "saved")
    assert "timeout: 90" in on_disk(document)


async def test_a_file_keeps_its_encoding_and_line_breaks(document):
    document.file.write_bytes(TEXT.replace("\n", "\r\n").encode("utf-16"))
    document.apply(SLOWER)
    await document.flush()
    assert document.file.read_bytes() == TEXT.replace(": 60", ": 90").replace("\n", "\r\n").encode("utf-16")


async def test_a_deleted_file_comes_back_only_on_request(documents, document):
    document.file.unlink()
    with pytest.raises(NotFound):
        await documents.open(REVIEW)
    document.apply(SLOWER)
    await document.flush()
    assert (document.status, document.file.exists()) == ("deleted", False)

    await document.restore()

    assert (document.status, on_disk(document)) == ("saved", TEXT.replace(": 60", ": 90"))


async def test_a_deletion_keeps_the_latest_edits_for_its_undoing(documents, document):
    document.apply(SLOWER)
    token = await documents.delete(REVIEW)
    assert document.status == "deleted"
    assert (await documents.open(await documents.restore(token))).graph.nodes["write"].timeout == 90


async def test_renaming_a_graph_moves_its_document_and_its_parents_follow(documents, document):
    documents.project.write("up/a.graph.yaml", b"nodes: {sub: {kind: subgraph, graph: ../review.graph.yaml}}")
    document.apply(SLOWER)

    assert await documents.rename(REVIEW, "Peer check") == document.path == "peer_check.graph.yaml"

    assert documents.project.read_graph("up/a.graph.yaml").nodes["sub"].graph == "../peer_check.graph.yaml"
    assert on_disk(document) == TEXT.replace(": 60", ": 90").replace("Article review", "Peer check")
    assert document.undo() and not document.can_undo
    assert (document.graph.file, document.graph.name) == (document.file, "Peer check")


async def test_outside_changes_to_the_graph_and_its_python_show_by_themselves(documents, document, tmp_path):
    document.subscribe(lambda change: None)
    async with watching(documents):
        document.file.unlink()  # as git does
        save_outside(document, "\n" + TEXT.replace("0.8", "0.9"))
        await until(lambda: document.graph.nodes["good"].condition == "score >= 0.9")

        (tmp_path / "steps.py").write_text("def grade(state): pass", encoding="utf-8")
        await until(lambda: document.problems)
    assert str(document.problems[0]) == f'{REVIEW}:30: node "publish": steps.py has no function "publish".'


async def test_a_graph_that_no_tab_shows_is_not_checked_again_until_one_does(documents, document, tmp_path):
    (tmp_path / "steps.py").write_text("def grade(state): pass", encoding="utf-8")
    documents.files_changed([FileChange("steps.py", exists=True, own=False)])
    await documents.flush()
    assert document.problems == []

    document.subscribe(lambda change: None)
    await until(lambda: document.problems)


async def test_the_watcher_tells_own_saves_and_ignores_the_store(documents, document, tmp_path):
    heard = {}
    async with watching(documents) as watcher:
        watcher.subscribers.add(lambda changes: heard.update({change.path: change.own for change in changes}))
        (tmp_path / ".studio").mkdir(exist_ok=True)
        (tmp_path / ".studio" / "x.graph.yaml").touch()
        document.apply(SLOWER)
        await document.flush()
        revision = document.revision
        (tmp_path / "more.py").touch()
        await until(lambda: {REVIEW, "more.py"} <= heard.keys())
    await document.flush()
    assert (heard, document.revision) == ({REVIEW: True, "more.py": False}, revision)
