import sqlite3
from contextlib import closing

import pytest

from studio import Store, StoreError, load
from tests.engine.graphs import draw


def test_a_database_from_a_newer_release_is_refused_and_left_alone(tmp_path):
    Store(tmp_path / "db").close()
    with closing(sqlite3.connect(tmp_path / "db")) as connection, connection:
        connection.execute("UPDATE studio_schema SET version_num = '9999'")
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(StoreError, match="newer release"):
        Store(tmp_path / "db")
    assert (tmp_path / "db").read_bytes() == before


@pytest.mark.parametrize("made_before", [False, True])
def test_a_projects_new_database_is_kept_out_of_git(tmp_path, made_before):
    if made_before:  # as the editor does
        (tmp_path / ".studio").mkdir()
    Store(tmp_path / ".studio/studio.db").close()
    assert (tmp_path / ".studio/.gitignore").read_text(encoding="utf-8") == "*\n"


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "db").write_text("my notes " * 100)
    with pytest.raises(StoreError, match="damaged, or not a database"):
        Store(tmp_path / "db")
    assert (tmp_path / "db").read_text() == "my notes " * 100


def test_a_damaged_database_gets_a_plain_message(tmp_path):
    with Store(tmp_path / "db") as store:
        draw("START>a>a").compile(store).invoke(thread_id="t")
    content = (tmp_path / "db").read_bytes()
    (tmp_path / "db").write_bytes(content[:8192] + b"\xff" * (len(content) - 8192))
    with pytest.raises(StoreError, match="damaged"):
        draw("START>a>a").compile(Store(tmp_path / "db")).invoke(thread_id="t")


@pytest.mark.parametrize(
    ("target", "said"),
    [("file/db", "cannot be created|folder may be"), (".", "folder may be"), ("mysql://u:pw@h/db", "mysql")],
)
def test_a_place_that_cannot_hold_a_database_is_named(tmp_path, monkeypatch, target, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match=said):
        Store(target)


@pytest.mark.parametrize("target", [":memory:", "sqlite://", "a b/数据?#%.db", "sqlite:///runs.db"])
def test_a_store_takes_a_path_memory_or_a_url(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    runner = draw("START>a START>b").compile(Store(target))
    assert runner.invoke(thread_id="t").state == runner.get_state("t") == {"log": ["a", "b"]}


def test_the_default_store_is_that_of_the_graphs_project(tmp_path, monkeypatch):
    for folder in ("project/.studio", "project/deep", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.delenv("STUDIO_DB", raising=False)
    file = draw("START>a", a={"kind": "set", "values": {"log": 1}}).save(
        tmp_path / "project/deep/g.graph.yaml"
    )
    load(file).compile(Store()).invoke()
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.db")] == [
        "project/.studio/studio.db"
    ]
