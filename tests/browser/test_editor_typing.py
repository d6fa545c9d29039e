"""What happens as one types: completion, errors, offers, renames and undo."""

from playwright.sync_api import expect

from studio.graph.files.to_data import settings_to_data
from tests.browser.inspector import Editor
from tests.browser.sketch import middle, ways
from tests.browser.waiting import idle


def test_change_a_field_click_nothing_else_reload_and_the_change_is_there(project, page):
    editor = Editor(project, page)
    editor.inspect("write")
    editor.type("Prompt", "Something new")
    page.reload()
    idle(page)
    editor.inspect("write")
    expect(editor.box("Prompt")).to_have_value("Something new")

    editor.type("Name", "compose")
    page.reload()
    idle(page)
    expect(editor.node("compose")).to_be_visible()

    editor.type("Description", "Typed, then closed")
    page.close()
    editor.saved(lambda graph: graph.description == "Typed, then closed")
    assert "# from 0 to 1" in project.read(editor.name)


def test_expressions_and_prompts_complete_channel_names(project, page):
    editor = Editor(project, page)
    editor.inspect("good")
    editor.type("Condition", "len(dr")
    expect(editor.panel.get_by_role("listbox").get_by_role("option")).to_have_text(["draft"])
    editor.press("Tab")
    page.keyboard.type(") > sc")
    editor.press("ArrowDown", "Enter")
    editor.saved(lambda graph: graph.nodes["good"].condition == "len(draft) > score_max")

    editor.inspect("write")
    editor.type("Prompt", "A dr")
    expect(editor.panel.get_by_role("listbox")).to_have_count(0)
    page.keyboard.type("y {{ dr")
    editor.panel.get_by_role("option", name="draft").click()
    page.keyboard.type(" }}")
    editor.saved(lambda graph: graph.nodes["write"].prompt == "A dry {{ draft }}")


def test_errors_show_under_the_field_as_one_types_and_go_when_mended(project, page):
    editor = Editor(project, page)
    editor.expect_problems(0)
    editor.inspect("good")
    editor.type("Condition", "scor > 1")
    expect(editor.panel).to_contain_text('"scor" is not a channel. Did you mean "score"?')
    editor.expect_problems(1)
    expect(editor.box("Condition")).to_be_focused()

    editor.type("Condition", "score > 1")
    editor.expect_problems(0)
    expect(editor.panel).not_to_contain_text("not a channel")


def test_a_value_that_cannot_be_saved_says_so_and_leaves_the_file_alone(project, page):
    editor = Editor(project, page)
    before = project.read(editor.name)
    editor.type("Max iterations", "0")
    expect(editor.panel).to_contain_text("Not saved.")
    editor.type("Budget", "lots")
    expect(editor.panel).to_contain_text("Give a number")
    editor.inspect("good")
    editor.enter("Name", "write")
    expect(editor.panel).to_contain_text("Not saved.")

    editor.inspect("ask")
    assert project.read(editor.name) == before


def test_one_is_not_taken_for_true(project, page):
    editor = Editor(project, page, "nodes: {a: {kind: set, values: {x: 1}}}")
    editor.inspect("a")
    editor.enter("Values 1 value", "true")
    editor.saved(lambda graph: graph.nodes["a"].values["x"] is True)

    page.get_by_role("button", name="Undo").click()
    expect(editor.box("Values 1 value")).to_have_value("1")


def test_a_click_counts_though_its_press_moves_the_button_but_not_once_the_pointer_leaves(project, page):
    editor = Editor(project, page)
    editor.inspect("ask")
    editor.type("Name", "write")
    x, y = middle(editor.button("Add to Show"))
    page.mouse.move(x, y)
    page.mouse.down()
    expect(editor.panel).to_contain_text("Not saved.")
    assert editor.button("Add to Show").bounding_box()["y"] > y
    page.mouse.up()
    expect(editor.box("Show 2")).to_be_focused()

    editor.drag(editor.button("Add to Show"), editor.panel.get_by_role("heading"))
    editor.add_rows("Edit", ["draft"])
    expect(editor.box("Show 3")).to_have_count(0)


def test_writing_to_a_new_channel_offers_to_declare_it(project, page):
    editor = Editor(project, page)
    editor.inspect("write")
    editor.type("Into", "summary")
    editor.button('Declare "summary"').click()

    graph = editor.saved(lambda graph: "summary" in graph.state)
    assert settings_to_data(graph.state["summary"]) == {"type": "string"}
    editor.expect_problems(0)


def test_declaring_the_first_channel_breaks_no_other_node(project, page):
    text = """
        nodes:
          a: {kind: set, values: {n: 1, m: given}}
        edges: [{from: START, to: a}]
    """
    editor = Editor(project, page, text)
    editor.inspect("a")
    editor.button('Declare "n"').click()
    editor.saved(lambda graph: list(graph.state) == ["n", "m", "given"])


def test_renames_follow_through_to_a_prefix_and_with_quotes(project, page):
    editor = Editor(project, page)
    editor.open_entry("Channels", "score")
    editor.enter("Channel name", "score_m")
    editor.open_entry("Agents", "writer")
    editor.enter("Agent name", "the author")
    editor.inspect("ask")
    editor.enter("Choices 1", "publish")
    editor.inspect("write")
    editor.type("Name", 'say "go"')
    editor.box("Into").click()

    graph = editor.saved(lambda graph: 'say "go"' in graph.nodes)
    editor.expect_heading('say "go"')
    expect(editor.box("Into")).to_be_focused()
    node = graph.nodes['say "go"']
    assert (node.agent, node.prompt) == ("the author", "Beat {{ score_m }} of {{ score_max }}")
    assert (graph.nodes["good"].condition, graph.nodes["ask"].show) == ("score_m >= score_max", ["score_m"])
    assert (graph.groups, graph.interrupt_before) == ({"Drafting": ['say "go"', "good"]}, ['say "go"'])
    assert {'START>say "go"', 'ask>say "go":reject', "ask>END:publish"} <= ways(graph)
    editor.expect_problems(0)


def test_one_spell_of_typing_is_one_undo(project, page):
    editor = Editor(project, page)
    editor.inspect("ask")
    editor.type("Message", "Ship")
    editor.saved(lambda graph: graph.nodes["ask"].message == "Ship")
    page.keyboard.type(" it?")

    page.get_by_role("button", name="Undo").click()
    expect(editor.box("Message")).to_have_value("Publish?")
    page.get_by_role("button", name="Redo").click()
    expect(editor.box("Message")).to_have_value("Ship it?")


def test_each_problem_leads_to_where_it_is_mended(project, page):
    text = """
        state:
          n: {type: number, default: many}
        nodes:
          a: {kind: decision}
          odd: {kind: wizard, spell: 3}
        edges:
          - {from: START, to: a}
          - {from: a, to: odd, route: true}
          - {from: a, to: ghost, route: false}
    """
    editor = Editor(project, page, text)
    editor.tab("Problems")
    problems = page.get_by_role("tabpanel", name="Problems")

    problems.get_by_role("button", name='needs a value for "condition"').click()
    editor.expect_selected("a")
    editor.type("Condition", "n > 1")
    graph = editor.saved(lambda graph: graph.nodes["a"].condition)
    assert (graph.nodes["odd"].settings, len(graph.edges)) == ({"kind": "wizard", "spell": 3}, 3)

    problems.get_by_role("button", name="its default has the type").click()
    editor.type("Default", "2")
    editor.inspect("ghost")
    expect(editor.panel).to_contain_text("No such node")
    problems.get_by_role("button", name='"ghost" is not a node').click()
    editor.choose("To", "END")
    editor.expect_heading("a → END")
    editor.expect_problems(1)
    problems.get_by_role("button", name="not a kind of node").click()
    editor.type("Settings", '{"kind": "finish"}')
    editor.press("Tab")
    editor.expect_problems(0)
    expect(editor.box("Reason")).to_be_visible()


def test_a_problem_keeps_its_row_while_others_go(project, page):
    text = "nodes:\n  a: {kind: decision}\n  b: {kind: switch}\nedges: [{from: START, to: b}]\n"
    editor = Editor(project, page, text)
    editor.tab("Problems")
    problem = page.get_by_role("tabpanel", name="Problems").get_by_role("button", name='for "value"')
    row = problem.element_handle()

    project.write("g.graph.yaml", text.replace("  a: {kind: decision}\n", ""))
    expect(problem).to_contain_text("line 2")
    row.click()
    editor.expect_heading("b")
