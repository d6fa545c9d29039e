"""A schema built from rows, the routes that it offers, and the warning after a channel's rename."""

from playwright.sync_api import expect

from tests.browser.inspector import Editor
from tests.browser.sketch import ways
from tests.browser.test_editor_code import code
from tests.browser.waiting import idle

TRIAGE = """
    agents:
      clerk: {model: scripted, replies: [Hello]}
    nodes:
      triage:
        kind: llm
        agent: clerk
        into: verdict
        %s
      bill: {kind: set}
    edges: [{from: START, to: triage}]
    layout: {START: [64, 0], triage: [0, 110], bill: [0, 300], END: [300, 300]}
"""


def has_schema(editor, schema):
    editor.saved(lambda graph: graph.nodes["triage"].schema_ == schema)


def test_a_schema_is_built_from_rows_and_its_choices_become_routes(project, page, axe):
    editor = Editor(project, page, TRIAGE % "")
    editor.inspect("triage")
    editor.button("Add a field to Schema").click()
    editor.enter("Schema field 1 name", "team")
    editor.choose("Schema field 1 type", "choice")
    editor.type("Schema field 1 choices", "billing\nsales, EU")
    editor.type("Schema field 1 description", "Who answers")
    editor.button("Add a field to Schema").click()
    editor.enter("Schema field 2 name", "items")
    editor.choose("Schema field 2 type", "list of object")
    editor.switch("Schema field 2 required")
    editor.button("Add a field to Schema field 2").click()
    editor.enter("Schema field 2 field 1 name", "price")
    editor.choose("Schema field 2 field 1 type", "number")

    item = {"type": "object", "properties": {"price": {"type": "number"}}, "required": ["price"]}
    team = {"type": "string", "enum": ["billing", "sales, EU"], "description": "Who answers"}
    properties = {"team": team, "items": {"type": "array", "items": item}}
    has_schema(editor, {"type": "object", "properties": properties, "required": ["team"]})
    assert axe(page) == []

    editor.button('Route on "team"').click()
    editor.drag(editor.handle("triage", "route:billing"), editor.node("bill"))
    editor.saved(lambda graph: "triage>bill:billing" in ways(graph))
    editor.tab("Problems")
    expect(page.get_by_role("tabpanel", name="Problems")).to_contain_text('"sales, EU" has no edge')

    editor.inspect("triage")
    editor.type("Schema field 1 choices", "invoices\nsales, EU")
    editor.saved(lambda graph: "triage>bill:invoices" in ways(graph))
    page.mouse.click(*editor.on_edge("triage", "bill", 0.3))
    editor.box("Route").press("Control+Space")
    expect(editor.panel.get_by_role("listbox").get_by_role("option")).to_have_text(
        ["invoices", "sales, EU", "default"]
    )


def test_a_router_follows_its_field_and_an_edge_follows_a_choice_that_is_typed_anew(project, page):
    schema = "schema: {type: object, properties: {team: {enum: [billing, sales]}, why: {}}}"
    graph = (TRIAGE % f"{schema}\n        router: verdict.team").replace(
        "to: triage}", "to: triage}, {from: triage, to: bill, route: billing}"
    )
    editor = Editor(project, page, graph.replace("{kind: set}", "{kind: switch, value: verdict.team}"))
    editor.inspect("triage")
    editor.type("Schema field 1 choices", "\nsales")
    editor.saved(lambda graph: graph.nodes["triage"].schema_["properties"]["team"]["enum"] == ["sales"])
    editor.press("ControlOrMeta+Home")
    page.keyboard.type("invoices")
    editor.saved_ways("START>triage", "triage>bill:invoices")

    editor.enter("Schema field 1 name", "the team")
    reading = "verdict['the team']"
    editor.saved(lambda graph: graph.nodes["triage"].router == graph.nodes["bill"].value == reading)

    editor.button("Remove Schema field 1").click()
    editor.tab("Problems")
    expect(page.get_by_role("tabpanel", name="Problems")).to_contain_text('"the team", which is not a field')


def test_rows_and_json_are_two_views_and_neither_loses_anything(project, page):
    written = "schema: {type: object, title: T, properties: {n: {type: integer, maximum: 5}, r: {$ref: '#'}}}"
    editor = Editor(project, page, TRIAGE % written)
    editor.inspect("triage")
    expect(editor.panel).to_contain_text("Also in the JSON: maximum")
    editor.enter("Schema field 1 name", "r")
    expect(editor.panel).to_contain_text('The field "r" is there twice')

    # A reload puts the refused rows back, and they still carry their keywords.
    editor.button("Add a field to Schema").click()
    editor.enter("Schema field 3 name", "more")
    idle(page).reload()
    idle(page)
    editor.inspect("triage")
    expect(editor.box("Schema field 3 name")).to_have_value("more")
    editor.enter("Schema field 1 name", "stars")
    properties = {"stars": {"type": "integer", "maximum": 5}, "r": {"$ref": "#"}, "more": {"type": "string"}}
    has_schema(editor, {"type": "object", "title": "T", "properties": properties, "required": ["more"]})

    editor.switch("Schema as JSON")
    editor.type("Schema", '{"type": "object", "properties": {"done": ')
    editor.switch("Schema as JSON")
    expect(editor.panel.get_by_role("switch", name="Schema as JSON")).to_be_checked()
    editor.type("Schema", '{"type": "object", "properties": {"done": {"type": "boolean"}}}')
    editor.switch("Schema as JSON")
    expect(editor.box("Schema field 1 name")).to_have_value("done")
    editor.button("Remove Schema field 1").click()
    has_schema(editor, None)


def test_a_comment_after_a_prompt_s_bar_outlasts_a_new_prompt(project, page):
    editor = Editor(project, page, TRIAGE % "prompt: |  # note\n          Sort this.")
    editor.inspect("triage")
    editor.type("Prompt", "Sort\nthat.\n")
    editor.saved(lambda graph: graph.nodes["triage"].prompt == "Sort\nthat.\n")
    assert "prompt: |  # note" in project.read("g.graph.yaml")


def test_a_renamed_channel_keeps_its_comments_and_lists_the_files_that_use_the_old_name(project, page):
    project.write("steps.py", 'def double(state):\n    return {"twice": 2 * state["count"]}\n')
    parent = "nodes:\n  sub:\n    kind: subgraph\n    graph: g.graph.yaml\n    inputs: {count: 1}\n"
    project.write("parent.graph.yaml", parent)
    graph = """
        state:
          count: {type: integer, default: 0}
          twice: {}
        nodes:
          add:
            kind: set
            values:
              count: count + 1  # note
          double: {kind: function, call: "steps.py:double"}
        edges: [{from: START, to: add}, {from: add, to: double}]
    """
    editor = Editor(project, page, graph)
    editor.open_entry("Channels", "count")
    editor.type("Channel name", "total")
    editor.node("add").click()
    editor.saved(lambda graph: "total" in graph.state)
    assert "total: total + 1  # note" in project.read("g.graph.yaml")

    expect(editor.notice).to_contain_text('"count" is now "total"')
    expect(editor.notice.get_by_role("link")).to_have_text(project.relative("parent.graph.yaml") + ":5")
    idle(page).get_by_role("button", name="steps.py:2").click()
    expect(code(page)).to_be_focused()
    editor.press(*["ArrowLeft"] * 3, *["Backspace"] * 5)
    page.keyboard.insert_text("total")
    expect(editor.notice).not_to_contain_text("steps.py")
    project.write("parent.graph.yaml", parent.replace("count", "total"))
    expect(editor.notice).to_have_count(0)


def test_a_channel_s_schema_has_dates_and_tables_and_a_list_may_hold_files(project, page):
    editor = Editor(project, page)
    editor.tab("Channels")
    editor.enter("New channel", "rows")
    editor.choose("Type", "list")
    editor.switch("Holds files")
    editor.saved(lambda graph: "rows" in graph.state and graph.state["rows"].holds_files)
    expect(editor.button("Add a field to Schema")).to_be_hidden()
    editor.switch("Holds files")
    editor.button("Add a field to Schema").click()
    editor.enter("Schema field 1 name", "due")
    editor.choose("Schema field 1 type", "date")

    item = {
        "type": "object",
        "properties": {"due": {"type": "string", "format": "date"}},
        "required": ["due"],
    }
    editor.saved(lambda graph: graph.state["rows"].schema_ == {"type": "array", "items": item})
    editor.type("Default", '[{"due": "31/31/26"}]')
    expect(editor.panel).to_contain_text("Due must be a date such as 2026-11-04")
