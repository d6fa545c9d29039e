"""Triggers as a part of a graph: their checks, their edits, and what they leave alone."""

import pytest

from studio import START, StateGraph, Trigger, load
from studio.graph.checks.validation import validate
from studio.graph.edits import RenameChannel
from studio.graph.files.graph_file import read_graph
from studio.runtime.bundle import Bundle
from studio.service.workspace.project import Project
from studio.service.workspace.webhook_problems import webhook_problems

GRAPH = """\
state: {day: {type: string}, body: {}}
nodes: {work: {kind: set, values: {body: day}}}
edges: [{from: START, to: work}]
"""
HOOK = "webhook: signup; secret_env: HOOK_SECRET"


def graph_with(folder, settings, name="main"):
    """Its trigger is on line 5, and each setting on a line after that."""
    lines = "".join(f"    {line}\n" for line in settings.split("; "))
    (file := folder / f"{name}.graph.yaml").write_text(f"{GRAPH}triggers:\n  go:\n{lines}", encoding="utf-8")
    return read_graph(file)


@pytest.mark.parametrize(
    ("settings", "line", "words"),
    [
        ("input: {}", 5, 'It needs "cron"'),
        (f"cron: 0 2 * * *; {HOOK}", 5, "not both"),
        ("cron: 0 25 * * *", 6, "bad hour"),
        ("cron: daily", 6, "wrong number of fields"),
        ("cron: 0 0 1,L/2-3 * *", 6, "is not a schedule"),
        ("cron: 0 2 * * *; timezone: Paris", 7, 'Did you mean "Europe/Paris"?'),
        ("cron: 0 2 * * *; timezone: ../etc", 7, "is not a time zone"),
        ("cron: 0 2 * * *; key: body.id", 7, "only for a webhook"),
        ("cron: 0 2 * * *; input:;   body: 1;   dya: time", 9, 'Did you mean "day"?'),
        ("cron: 0 2 * * *; input: {day: body.day}", 7, "a schedule has only time"),
        ("cron: 0 2 * * *; input: {day: 'time['}", 7, "not a valid expression"),
        ("cron: 0 2 * * *; input: {day: 3}", 7, "takes the type string"),
        ("cron: 0 2 * * *; input: {day: {call: 'steps.py:day'}}", 7, "cannot call Python"),
        ("webhook: /hooks/signup; secret_env: HOOK_SECRET", 6, "the NAME of /hooks/NAME alone"),
        ("webhook: signup", 5, 'It needs "secret_env"'),
        ("webhook: signup; secret_env: whsec_c2VjcmV0", 7, "the name of a variable"),
        (f"{HOOK}; key: \"'always'\"", 8, "must come from the request"),
        (f"{HOOK}; key: headers.get('X-Id')", 8, 'Write "x-id"'),
    ],
)
def test_a_mistake_is_an_error_at_its_line(tmp_path, settings, line, words):
    (problem,) = validate(graph_with(tmp_path, settings))
    assert (problem.severity, problem.line) == ("error", line)
    assert words in problem.message


def test_a_secret_that_is_not_set_and_a_name_that_is_taken_are_pointed_out(tmp_path):
    graph, project = graph_with(tmp_path, HOOK), Project(tmp_path)
    graph_with(tmp_path, HOOK, "other")
    taken, unset = webhook_problems(project, graph)
    assert (taken.line, unset.line) == (6, 7)
    assert "also in other.graph.yaml" in taken.message
    assert "HOOK_SECRET is not set" in unset.message

    (tmp_path / "other.graph.yaml").unlink()
    (tmp_path / ".env").write_text("HOOK_SECRET=a-long-secret-1\n", encoding="utf-8")
    copy = project.read_graph(project.duplicate("main.graph.yaml"))
    assert not copy.triggers["go"].enabled
    assert webhook_problems(project, graph) == []


def test_the_triggers_of_a_subgraph_are_nothing_to_its_parent(tmp_path):
    graph_with(tmp_path, "cron: never")
    parent = StateGraph(folder=tmp_path).add_node("child", kind="subgraph", graph="main.graph.yaml")
    assert parent.add_edge(START, "child").validate() == []


def test_triggers_are_no_part_of_a_version(tmp_path):
    graph = graph_with(tmp_path, "cron: 0 2 * * *")
    without = graph.model_copy(update={"triggers": {}})
    assert Bundle.checked(graph).version(tmp_path).digest == Bundle.checked(without).version(tmp_path).digest


def test_renaming_a_channel_leaves_the_request_of_that_name_alone(tmp_path):
    graph = RenameChannel("body", "text").apply(graph_with(tmp_path, f"{HOOK}; input: {{body: body.body}}"))
    assert graph.triggers["go"].input == {"text": "body.body"}


def test_triggers_that_are_built_in_python_need_a_file(tmp_path):
    graph = StateGraph(triggers={"nightly": Trigger(cron="0 2 * * *", input={"day": "time[:10]"})})
    graph.add_node("work", kind="set", values={"seen": "day"}).add_edge(START, "work")
    assert ["only from a graph file" in problem.message for problem in graph.validate()] == [True]

    saved = load(graph.save(tmp_path / "nightly.graph.yaml"))
    assert (saved.validate(), saved.model.triggers) == ([], graph.model.triggers)
