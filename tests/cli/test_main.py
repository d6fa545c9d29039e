"""Choosing the command, and its help."""

import importlib.metadata
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

from studio import __version__
from studio.cli.main import COMMANDS, app
from tests.cli.commands import real

MANUAL = "".join(
    (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    for page in ("cli.md", "batches.md", "evals.md", "tokens.md")
)


@pytest.fixture
def served(monkeypatch):
    calls = []
    monkeypatch.setattr("studio.web.server.serve", lambda folder, **options: calls.append((folder, options)))
    return calls


@pytest.mark.parametrize(
    ("arguments", "wanted_folder", "options"),
    [
        ("", ".", {"open_browser": True, "host": "127.0.0.1"}),
        ("workspace --no-browser", "workspace", {"open_browser": False}),
        ("--port 9000 --native", ".", {"port": 9000, "native": True}),
        ("--db a.db edit run", "run", {"db": "a.db"}),
    ],
)
def test_without_a_command_the_editor_opens(studio, served, arguments, wanted_folder, options):
    assert studio(*arguments.split()).code == 0

    [(folder, given)] = served
    assert folder == wanted_folder
    assert given.items() >= options.items()


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("thread", "`studio threads`"),
        ("rnu", "`studio run`"),
        ("RUN chain.graph.yaml", "`studio run`"),
        ("version", "`studio --version`"),
        ("dev --port 2024", "`studio edit`"),
        ("list --json", "`studio threads`"),
        ("workspce", "`studio edit workspce`"),
        ("compile chain.graph.yaml", "`studio --help` lists the commands"),
        ("chain.graph.yaml", "`studio run chain.graph.yaml`"),
        ("chain.graph.yaml --set mode=plain", "`studio run chain.graph.yaml`"),
    ],
)
def test_a_mistyped_command_or_a_file_opens_no_editor(studio, served, line, advice):
    outcome = studio(*line.split())

    assert (outcome.code, served) == (2, [])
    assert advice in outcome.err


def test_a_folder_opens_whatever_it_is_called(studio, served, folder):
    (folder / "dev").mkdir()

    assert (studio("dev").code, served[0][0]) == (0, "dev")


@pytest.mark.parametrize("name", ["mcp", "notify", "signal", "token"])
def test_a_project_still_opens_by_a_name_that_has_become_a_command(studio, served, folder, name):
    (folder / name / ".studio").mkdir(parents=True)

    assert (studio(name, "--no-browser").code, served[0][0]) == (0, name)
    assert studio(name, "--help").code == 0 and len(served) == 1


@pytest.mark.parametrize(
    ("line", "example"),
    [
        ("resume t approve", "--choice approve"),
        ("run chain.graph.yaml mode=plain", "--set topic="),
        ("export chain.graph.yaml", "review.graph.yaml review.svg"),
        ("prune --older-than 7d", "--older-than 30"),
    ],
)
def test_a_malformed_line_is_shown_the_commands_examples(studio, line, example):
    outcome = studio(*line.split())

    assert (outcome.code, outcome.out) == (2, "")
    assert example in outcome.err


def test_a_tilde_that_the_shell_left_means_the_home_folder(studio, served, folder, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    (folder / "rows.csv").write_text("text\none\n", encoding="utf-8")

    assert studio("batch", "~/typed.graph.yaml", "~/rows.csv", "--out=~/out.csv").code == 0
    assert studio("export", "~/typed.graph.yaml", "~/out.mmd").code == studio("check", "~").code == 0
    assert (studio("~").code, served[0][0]) == (0, str(folder))
    assert sorted(file.name for file in folder.glob("out.*")) == ["out.csv", "out.mmd"]


def test_native_says_what_is_missing(studio, monkeypatch):
    monkeypatch.setitem(sys.modules, "webview", None)

    outcome = studio("--native")

    assert outcome.code == 2
    assert ".[native]" in outcome.err


def test_version(studio):
    assert studio("--version").out == f"studio {importlib.metadata.version('graph-studio')}\n"
    assert __version__ == importlib.metadata.version("graph-studio")


def test_help_loads_no_page_store_or_provider():
    outcome = real("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})

    loaded = set(re.findall(r"\| +(\w+)", outcome.err))
    assert "Exit codes" in outcome.out
    assert "typer" in loaded
    assert not loaded & {"nicegui", "sqlalchemy", "pydantic_ai", "openai", "anthropic", "temporalio"}


@pytest.mark.parametrize("name", [command.__name__ for command in COMMANDS])
def test_each_command_has_examples_that_parse_and_its_options_are_in_the_manual(studio, name):
    options, _, examples = studio(name, "--help").out.partition("Examples:")
    command = typer.main.get_command(app).commands[name]

    lines = [shlex.split(line.partition(" > ")[0]) for line in examples.strip().splitlines()]
    assert lines
    for words in lines:
        if words[1:2] == [name] or name == "edit":
            command.make_context(name, words[1 + (words[1:2] == [name]) :])
    assert {option for option in re.findall(r"--[a-z-]+", options) if option not in MANUAL} <= {"--browser"}
