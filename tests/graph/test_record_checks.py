"""What the checks, the edits and the editor's helpers make of files and of channels' schemas."""

import pytest

from studio.graph import edits
from studio.graph.checks.validation import validate
from studio.graph.offered_routes import offered_routes, routers_for
from studio.service.previews import preview
from studio.web.editor.route_edits import RouteEdits
from tests.graph.review import graph_of

GRAPH = """
state:
  scan: {type: file}
  scans: {type: list, schema: {items: {format: file}}}
  text: {type: string}
  it: %s
agents: {clerk: {model: scripted, replies: [Hi]}}
nodes:
  a: %s
edges: [{from: START, to: a}, {from: a, to: END%s}]
"""
LLM = "{kind: llm, agent: clerk, %s}"
TEAM = "{type: object, schema: {type: object, properties: {team: {enum: [sales]}}}}"


def graph_with(channel="{}", node="{kind: set}", edge=""):
    return graph_of(GRAPH % (channel, node, edge))


@pytest.mark.parametrize(
    ("given", "severity", "said"),
    [
        ({"channel": "{schema: {type: text}}"}, "error", "not valid JSON Schema (type:"),
        ({"channel": "{schema: {pattern: '('}}"}, "error", "not valid JSON Schema (pattern:"),
        ({"channel": "{schema: {total: number}}"}, "error", "any value would fit"),
        ({"channel": "{schema: {items: {$ref: 'other.json'}}}"}, "error", 'refers to "other.json"'),
        ({"channel": "{schema: {$ref: '#/$defs/a'}}"}, "error", "which is not within it"),
        ({"channel": "{schema: {$ref: '#'}, default: 1}"}, "error", "refers to itself"),
        ({"channel": "{type: list, schema: {type: object}}"}, "error", 'under "items"'),
        ({"channel": "{default: {}, schema: {required: [total]}}"}, "error", "Total is needed."),
        ({"channel": "{schema: 'steps.py:Invoice'}"}, "error", "steps.py"),
        ({"channel": "{schema: {items: {format: datetime}}}"}, "warning", 'Did you mean "date-time"?'),
        ({"channel": "{type: file, reducer: merge}"}, "error", "the reducer merge"),
        ({"channel": "{type: file, default: {name: a}}"}, "error", "its default is not a file"),
        ({"node": LLM % "attach: [text]"}, "error", "text has the type string"),
        ({"node": LLM % "attach: [scna]"}, "error", 'Did you mean "scan"?'),
        ({"node": LLM % "prompt: 'Read {{ scan }}'"}, "warning", 'Put scan under "attach"'),
        ({"node": LLM % "context: '{{scans}}'"}, "warning", 'Put scans under "attach"'),
        ({"node": "{kind: extract, file: text, into: text}"}, "error", '"file" needs a file'),
        ({"node": "{kind: extract, file: scan, pages: text}"}, "error", "is given the type list"),
        ({"node": "{kind: extract, file: scan}"}, "error", '"into" or "pages"'),
    ],
)
def test_a_mistake_is_reported_once(given, severity, said):
    [problem] = validate(graph_with(**given))
    assert problem.severity == severity
    assert said in problem.message


def test_sound_uses_have_no_problems_and_follow_a_rename():
    node = LLM % "prompt: '{{ scan.name }}', attach: [scan, scans, 'scans[0] or scan'], into: it"
    graph = graph_with(
        "{type: object, schema: {properties: {format: {$ref: '#/$defs/a'}}, $defs: {a: {}}}}", node
    )
    assert validate(graph) == []
    assert edits.RenameChannel("scan", "page").apply(graph).nodes["a"].attach == [
        "page",
        "scans",
        "scans[0] or page",
    ]


def test_a_channel_s_choices_are_routes_which_follow_its_edits():
    graph = graph_with(TEAM, LLM % "into: it, router: it.team", ", route: sales")
    assert routers_for(graph, graph.nodes["a"]) == {"team": "it.team"}
    switch = graph_with(TEAM, "{kind: switch, value: it.team}")
    assert offered_routes(switch, switch.nodes["a"]) == ("sales",)

    update = edits.SetChannel("it", {"schema": {"properties": {"desk": {"enum": ["shop"]}}}})
    graph = RouteEdits().following_channel(graph, "it", update).apply(graph)
    assert (graph.nodes["a"].router, graph.edges[1].route) == ("it.desk", "shop")


def test_a_preview_shows_the_fields_of_a_record_and_a_file():
    shown = preview("{{ it.team }} {{ scan.name }}", graph_with(TEAM), ["it", "scan"], None)
    assert shown.text == "«it.team» «scan.name»"
