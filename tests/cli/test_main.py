"""Choosing the command, and its help."""

import importlib.metadata
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

from studio.cli.main import COMMANDS, app
from tests.cli.commands import real

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")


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
    ("word", "advice"),
    [
        ("thread", "`studio threads`"),
        ("rnu", "`studio run`"),
        ("chain.graph.yaml", "`studio run chain.graph.yaml`"),
    ],
)
def test_a_mistyped_command_or_a_file_opens_no_editor(studio, served, word, advice):
    outcome = studio(word)

    assert (outcome.code, served) == (2, [])
    assert advice in outcome.err


def test_native_says_what_is_missing(studio, monkeypatch):
    monkeypatch.setitem(sys.modules, "webview", None)

    outcome = studio("--native")

    assert outcome.code == 2
    assert ".[native]" in outcome.err


def test_version(studio):
    assert studio("--version").out == f"studio {importlib.metadata.version('graph-studio')}\n"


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
