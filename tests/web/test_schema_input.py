from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nicegui import Client, ui

from studio.graph.checks.validation import validate
from studio.graph.offered_routes import offered_routes, routers_for
from studio.graph.schema_fields import SchemaField, fields_of, read_field, with_fields, write_field
from studio.web.forms.schema import SchemaInput
from tests.graph.review import graph_of

NAMES = st.sampled_from(["a", "b", "type", " a", "", "x\ny"])
TYPES = st.sampled_from(["string", "integer", "boolean", "object", "array", "null", ["string", "null"], 3])
SCHEMAS = st.recursive(
    st.booleans() | st.just({"$ref": "#"}) | st.fixed_dictionaries({"type": TYPES}),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "type": TYPES,
            "description": st.sampled_from(["", " One\nTwo ", 5]),
            "enum": st.lists(NAMES | st.integers(0, 1), max_size=2) | st.none(),
            "items": inner | st.lists(inner, max_size=1),
            "properties": st.dictionaries(NAMES, inner, max_size=3) | st.none(),
            "required": st.lists(NAMES, max_size=2) | st.booleans(),
            "additionalProperties": st.booleans(),
            "maxItems": st.just(3),
        },
    ),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SCHEMAS)
def test_any_schema_passes_through_the_rows_and_survives_an_edit_beside_it(schema):
    whole = {"type": "object", "properties": {"it": schema}, "$defs": {"x": {}}}
    with Client(ui.page("/")):
        for shown in (schema, whole):
            box = SchemaInput("Schema")
            box.show(shown)
            assert repr(box.read()) == repr(shown)
    [field] = fields_of(whole)
    edited = with_fields(whole, (replace(field, name="that"), SchemaField("new", required=False)))
    assert edited == whole | {"properties": {"that": schema, "new": {"type": "string"}}}
    if isinstance(schema, dict):
        assert write_field(replace(field, description="New")) == schema | {"description": "New"}


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            {"type": "string", "maxLength": 9, "description": "D"},
            {"is_list": True},
            {"type": "array", "description": "D", "items": {"type": "string", "maxLength": 9}},
        ),
        (
            {"type": "array", "title": "T", "items": {"enum": ["a"]}},
            {"is_list": False},
            {"enum": ["a"], "title": "T"},
        ),
        (
            {"type": "string", "enum": ["a"], "title": "T"},
            {"type": "number", "choices": ()},
            {"type": "number", "title": "T"},
        ),
        ({"anyOf": [{}], "title": "T"}, {"type": "boolean"}, {"type": "boolean", "title": "T"}),
        ({"type": "array", "items": {"$ref": "#"}}, {"type": "string"}, {"type": "string"}),
        (
            {"type": "object", "required": ["unlisted"]},
            {"fields": (SchemaField("a", "any"),)},
            {"type": "object", "required": ["unlisted", "a"], "properties": {"a": {}}},
        ),
    ],
)
def test_a_change_of_type_keeps_the_keywords_that_do_not_contradict_it(before, change, after):
    assert write_field(replace(read_field(before), **change)) == after


ROUTED = """
agents: {clerk: {model: scripted}}
nodes:
  triage:
    kind: llm
    agent: clerk
    prompt: Hi
    into: verdict
    router: verdict.team
    schema:
      properties:
        team: {enum: [billing, sales]}
        why: {type: string}
        more: {type: object, properties: {urgent: {type: boolean}}}
  pick: {kind: switch, value: "%s"}
edges:
  - {from: START, to: triage}
  - {from: triage, to: pick, route: billing}
  - {from: triage, to: END, route: %s}
  - {from: pick, to: END, route: default}
"""


@pytest.mark.parametrize(
    ("value", "routes"),
    [
        ("verdict['team']", ("billing", "sales")),
        ("verdict.more.urgent", ("true", "false")),
        ("verdict.why", ()),
        ("verdict.team.upper()", ()),
        ("other.team", ()),
        ("verdict.(", ()),
    ],
)
def test_a_switch_is_offered_the_choices_of_the_field_that_it_reads(value, routes):
    graph = graph_of(ROUTED % (value, "sales"))
    assert offered_routes(graph, graph.nodes["pick"]) == routes
    assert routers_for(graph, graph.nodes["triage"]) == {"team": "verdict.team"}


def test_a_choice_with_no_edge_and_an_edge_with_no_choice_are_warnings():
    def warnings(route):
        return [each.message for each in validate(graph_of(ROUTED % ("1", route))) if each.field == "router"]

    assert warnings("sales") == warnings("default") == []
    missing, stray = warnings("sale")
    assert '"sales" has no edge' in missing and 'Did you mean "sales"?' in stray
