import asyncio
import os
import subprocess

import pytest

from studio.agents.choosing.offers import OFFERS
from studio.agents.remote.providers import PROVIDERS
from studio.errors import AgentError, InputError
from studio.graph.files.to_data import settings_to_data
from studio.runtime.costs import cost_report
from studio.secrets import Variables
from studio.service.connecting import Connection, Connector, checked_address
from studio.service.studio import Studio
from studio.service.workspace.key_file import checked_key, is_tracked, save_key
from studio.service.workspace.project import Project
from tests.agents.loopback import Refusal
from tests.agents.model_server import ModelServer

KEY = "sk-pasted-0123456789"
GRAPH = """
agents:
  writer: {model: scripted, settings: {delay: 0.02}, replies: [Hi]}
  critic: {model: scripted, replies: [Hi]}
"""


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for provider in PROVIDERS.values():
        for name in (*provider.key_variables, provider.address_variable):
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def studio(tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/g.graph.yaml").write_text(GRAPH)
    studio = Studio(tmp_path)
    yield studio
    studio.database.close()


def connector(studio, prefix, address=None, graph=None, **more):
    graph = graph or studio.project.read_graph("flows/g.graph.yaml")
    return Connector(studio, graph, ["writer"], Connection(OFFERS[prefix], "m", address, **more))


def connected(studio, *arguments, **more):
    asyncio.run((made := connector(studio, *arguments, **more)).save_key())
    return made.edit().apply(studio.project.read_graph("flows/g.graph.yaml"))


def save(folder, key=KEY, under=""):
    return save_key(Project(folder), folder / under, "MY_KEY", key)


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"MY_KEY=KEY\n"),
        (b"# ours\nA=1", b"# ours\nA=1\nMY_KEY=KEY\n"),
        (
            b"A=1\r\n\r\nexport MY_KEY='old'  # why\r\nB=2\r\n",
            b"A=1\r\n\r\nexport MY_KEY=KEY  # why\r\nB=2\r\n",
        ),
        (b"MY_KEY=\nnot a line\nMY_KEY=old", b"MY_KEY=KEY\nnot a line\nMY_KEY=KEY\n"),
        (b'PEM="a\nMY_KEY=b\n"\n# caf\xe9\n', b'PEM="a\nMY_KEY=b\n"\n# caf\xe9\nMY_KEY=KEY\n'),
    ],
)
def test_a_key_changes_only_its_own_line_and_only_its_owner_can_read_it(tmp_path, before, after):
    (tmp_path / ".env").write_bytes(before)

    file = save(tmp_path)

    assert file.read_bytes() == after.replace(b"=KEY", f"={KEY}".encode())
    assert Variables(tmp_path).setting("MY_KEY") == KEY
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600
    assert sorted(each.name for each in tmp_path.iterdir()) == [".env", ".gitignore"]


@pytest.mark.parametrize("key", ["a#b'c\"d", "back\\slash\\", "$HOME", "#x"])
def test_a_key_with_odd_characters_reads_back_as_it_was(tmp_path, key):
    save(tmp_path, checked_key(key))

    assert Variables(tmp_path).setting("MY_KEY") == key


def test_a_pasted_line_gives_its_key_and_anything_else_is_refused_without_being_repeated():
    for pasted in (f" {KEY}\n", f'export OPENAI_API_KEY="{KEY}"', f"Bearer {KEY}"):
        assert checked_key(pasted) == KEY
    for pasted in (f"{KEY}\nOTHER=1", f"{KEY} x", f"{KEY}…", KEY + "${HOME}"):
        with pytest.raises(InputError, match="Copy the key again") as refusal:
            checked_key(pasted)
        assert KEY not in str(refusal.value)


def test_a_key_goes_to_the_projects_file_unless_a_nearer_one_would_hide_it(tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/.env").write_text("OTHER=1\n")
    assert save(tmp_path, under="flows") == tmp_path / ".env"

    (tmp_path / "flows/.env").write_text("MY_KEY=old\n")
    assert save(tmp_path, "new", under="flows") == tmp_path / "flows/.env"
    assert Variables(tmp_path / "flows").setting("MY_KEY") == "new"


@pytest.mark.parametrize("rules", ["", "*.log", ".env\n!.env\n"])
def test_git_does_not_see_the_key_and_the_rule_is_added_once(tmp_path, rules):
    (tmp_path / ".gitignore").write_text(rules)
    save(tmp_path)
    once = (tmp_path / ".gitignore").read_text()
    save(tmp_path)
    git(tmp_path, "init")

    assert git(tmp_path, "status", "--porcelain") == "?? .gitignore\n"
    assert once.startswith(rules) and once == (tmp_path / ".gitignore").read_text()


def test_a_rule_further_up_is_enough_and_a_tracked_file_is_noticed(tmp_path):
    git(tmp_path, "init")
    (tmp_path / ".gitignore").write_text("*.env\n")
    (project := tmp_path / "project").mkdir()

    file = save(project)

    assert not (project / ".gitignore").exists() and not is_tracked(file)
    git(project, "add", "--force", ".env")
    assert is_tracked(file)


def test_a_link_or_a_folder_in_the_files_place_is_left_alone(tmp_path):
    (project := tmp_path / "project").mkdir()
    (outside := tmp_path / "outside").write_text("A=1\n")
    (project / ".env").symlink_to(outside)
    with pytest.raises(InputError, match="is a link"):
        save(project)
    (project / ".env").unlink()
    (project / ".env").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        save(project)

    assert outside.read_text() == "A=1\n"


def test_a_save_that_fails_leaves_the_old_file_and_no_copy_of_the_key(tmp_path, monkeypatch):
    (tmp_path / ".gitignore").write_text(".env\n")
    (tmp_path / ".env").write_text("MY_KEY=old\n")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        save(tmp_path)

    assert [file.read_text() for file in tmp_path.glob(".env*")] == ["MY_KEY=old\n"]


def test_a_key_that_the_environment_would_hide_gets_a_name_of_its_own(studio, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-environment")

    assert connected(studio, "openai").agents["writer"].api_key_env is None
    assert connector(studio, "openai").key_place.instead_of == "OPENAI_API_KEY"
    assert connected(studio, "openai", key=KEY).agents["writer"].api_key_env == "OPENAI_API_KEY_2"
    assert (studio.folder / ".env").read_text() == f"OPENAI_API_KEY_2={KEY}\n"


def test_each_server_has_its_own_key_which_is_found_again(studio):
    first = connected(studio, "openai-compatible", "https://one.test/v1", key=KEY)
    other = connector(studio, "openai-compatible", "https://two.test/v1", first).edit().apply(first)

    assert settings_to_data(first.agents["writer"]) == {
        "model": "openai-compatible:m",
        "base_url": "https://one.test/v1",
        "api_key_env": "ONE_TEST_API_KEY",
    }
    assert other.agents["writer"].api_key_env is None
    assert connected(studio, "openai-compatible", "https://one.test/v1") == first


def test_a_test_saves_nothing_hides_the_key_and_is_in_the_ledger(studio):
    with ModelServer() as server:
        server.will(Refusal("key"), "OK")
        trying = connector(studio, "llamacpp", server.address, key=KEY, is_free=True)
        refused, answered = asyncio.run(trying.test()), asyncio.run(trying.test())

    assert (refused.ok, answered.ok) == (False, True)
    assert "was not accepted" in refused.message and KEY not in refused.message
    assert [request.key for request in server.requests] == [KEY, KEY]
    assert not (studio.folder / ".env").exists()
    report = cost_report(studio.database, by=["thread", "graph", "agent", "outcome"])
    assert [(row["outcome"], row["cost"], row["output_tokens"] > 0) for row in report.rows] == [
        ("bad_key", 0, False),
        ("ok", 0, True),
    ]
    assert ["(connection", "tests)", "flows/g.graph.yaml", "writer", "llamacpp", "m"] in [
        line.split()[:6] for line in str(report).splitlines()
    ]


def test_a_server_lists_its_models_or_says_why_not(studio):
    def listed(address, **more):
        return asyncio.run(connector(studio, "ollama", address, **more).served_models())

    with ModelServer("qwen3:8b", "llama3.2", key=KEY) as server:
        assert listed(server.address, key=KEY) == ["qwen3:8b", "llama3.2"]
        with pytest.raises(AgentError, match="wants a key"):
            listed(server.address)
        with pytest.raises(AgentError, match=r"no list of models \(HTTP 404\)"):
            listed(f"{server.url}/elsewhere", key=KEY)
        for listing, words in [
            ({"data": None}, "has no models yet"),
            (b"<html>", "no list"),
            ([1], "no list"),
        ]:
            server.listing = listing
            with pytest.raises(AgentError, match=words):
                listed(server.address, key=KEY)


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" ", None),
        ("localhost:1234", "http://localhost:1234/v1"),
        ("192.168.1.5:8080/", "http://192.168.1.5:8080/v1"),
        ("models.test/api/v1/chat/completions", "https://models.test/api/v1"),
    ],
)
def test_an_address_is_completed(typed, address):
    assert checked_address(typed, OFFERS["vllm"]) == address


@pytest.mark.parametrize(
    "typed", ["ftp://a.test", "http://", "a.test:port", "a b", "http://me:pw@a.test", "a.test?key=1"]
)
def test_an_address_that_is_none_or_holds_a_secret_is_refused(typed):
    with pytest.raises(InputError, match="address"):
        checked_address(typed, OFFERS["vllm"])


def test_an_unattended_server_connects_nothing(studio):
    studio.unattended = True

    with pytest.raises(InputError, match="studio serve"):
        connector(studio, "openai", key=KEY)
