"""The Evals pages, from a wrong run to a comparison. Every provider is a mock on loopback."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from studio.service.evals import reading
from studio.service.evals.files.reading import read_eval
from tests.agents.loopback import Loopback
from tests.browser.debugging import STEPS, Debugging
from tests.browser.evals import LOADING, EvalPage
from tests.browser.waiting import idle

SAMPLE = Path(__file__).parents[2] / "samples/ticket_triage"

TRIAGE = """
    name: Triage
    state:
      ticket: {type: string, default: I was charged twice}
      label: {type: string}
    output: label
    agents:
      clerk: {model: "ollama:llama3.2", base_url: "URL"}
    nodes:
      classify: {kind: llm, agent: clerk, prompt: "Label this ticket.\\n{{ ticket }}", into: label}
    edges: [{from: START, to: classify}, {from: classify, to: END}]
    layout: {START: [64, 0], classify: [0, 120], END: [64, 260]}
"""

ORDER = """
    state:
      word: {type: string}
      order:
        type: object
        schema:
          properties: {item: {type: string}, price: {$ref: "#/$defs/price"}}
          $defs: {price: {properties: {net: {type: number}}}}
    output: order
    nodes:
      price: {kind: set, values: {order: "{'item': word, 'price': {'net': len(word)}}"}}
    edges: [{from: START, to: price}]
"""

CHAT = """
    state: {talk: {type: messages}, last: {type: string}}
    output: talk
    agents:
      clerk: {model: scripted, replies: [Goodbye]}
    nodes:
      answer: {kind: llm, agent: clerk, messages: talk, into: last}
    edges: [{from: START, to: answer}]
"""

GATED = """
    state: {item: {type: string}, log: {type: list, default: [], reducer: append}, n: {}}
    output: n
    agents:
      unused: {model: scripted, replies: [Hello], tools: ["steps.py:note"]}
    nodes:
      wait: {kind: function, call: "steps.py:gated"}
      count: {kind: set, values: {n: 6 / int(item)}}
    edges: [{from: START, to: wait}, {from: wait, to: count}, {from: count, to: END}]
"""

GATED_EVAL = """
    graph: g.graph.yaml
    cases:
      - {name: <b>right</b>, input: {item: "1"}, expected: 6}
      - {name: wrong, input: {item: "2"}, expected: 4}
      - {name: fails, input: {item: "0"}, expected: 1}
      - {name: raises, input: {item: "3"}, expected: 0}
      - {name: unjudged, input: {item: "6"}, expected: 1}
    checks:
      ratio: output / expected == 1
      judged: {judge: judge, rubric: It is fine.}
    agents:
      judge:
        model: scripted
        replies_to: {'"item": "6"': Who knows.}
        replies: [{passed: true, reason: Fine.}]
"""

SIZES = """
    state: {word: {type: string}, facts: {type: object}}
    output: facts
    nodes: {count: {kind: set, values: {facts: "{'size': len(word), 'note': ''}"}}}
    edges: [{from: START, to: count}]
"""

SIZES_EVAL = """
    graph: g.graph.yaml
    cases: [{name: short, input: {word: ab}, expected: {size: 1, note: odd}}]
    checks: {all: output == expected}
"""


def test_a_wrong_run_becomes_a_case_whose_mended_prompt_shows_in_a_comparison(project, page, axe):
    with Loopback() as provider:
        provider.will(*[lambda request: "billing" if "Money" in request.text else "other"] * 5)
        editor, evals = Debugging(project, page, TRIAGE.replace("URL", provider.url)), EvalPage(page)
        editor.control("Run").click()
        expect(editor.status).to_have_attribute("data-run", "completed", timeout=LOADING)
        evals.press("Add to eval")
        expect(expected := evals.dialog.get_by_role("textbox", name="expected")).to_have_value("other")
        idle(page)
        expected.click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("billing")
        evals.press("Save expected")
        expect(evals.dialog).to_contain_text("Saved.")
        evals.press("Open eval", "link")

        expect(evals.said).to_contain_text("No experiment yet")
        idle(page)
        page.get_by_role("button", name="Run eval").dblclick()
        evals.has_run(1)
        expect(evals.status).to_have_text("Failed")
        evals.marks_are("wrong")
        expect(evals.tile("Cost of a case")).to_contain_text("1 of 1 call reused")
        assert len(provider.requests) == 1

        evals.press(project.relative("g.graph.yaml"), "link")
        page.wait_for_url("**/graph/**")
        idle(page)
        editor.inspect("classify")
        editor.type("Prompt", "Label this ticket. Money is billing.\n{{ ticket }}")
        idle(page)
        evals.press("More actions")
        evals.press("Evals of this graph", "menuitem")
        expect(page.locator("[data-eval]")).to_contain_text("Failed")
        evals.press("Triage", "link")
        expect(evals.said).to_contain_text('Changed since #1: the graph (node "classify")')
        evals.press("Run eval")
        evals.has_run(2)

    assert len(provider.requests) == 2
    expect(evals.status).to_have_text("Passed")
    expect(evals.said).not_to_contain_text("Changed since")
    expect(page.locator(".s-eval-tile").first).to_contain_text("1 / 1+11 mended: may be chance")
    expect(page.locator("[data-case] .s-eval-change")).to_have_text("mended")
    evals.names.click()
    expect(evals.panel).to_contain_text("The two runs first differ at classify.")
    prompt, reply = (evals.panel.get_by_role("group", name=f"Its {part}") for part in ("prompt", "reply"))
    expect(prompt.locator("del, ins")).to_have_text(
        ["Label this ticket.", "Label this ticket. Money is billing."]
    )
    expect(reply.locator("del, ins")).to_have_text(["other", "billing"])
    assert axe(page) == []
    evals.press("Open #1 in the debugger", "link")
    editor.expect_run("completed")
    expect(editor.panel).to_contain_text("other")


def test_variants_are_compared_and_the_file_is_changed_from_the_page(project, page, axe):
    shutil.copytree(SAMPLE, project.path, dirs_exist_ok=True)
    file, evals = project.path / "triage.eval.yaml", EvalPage(page).open(project, "triage.eval.yaml")
    command = [sys.executable, "-m", "studio", "eval", project.relative(file.name)]
    subprocess.run(command, cwd=project.server.folder, check=True, capture_output=True)
    evals.has_run(1)
    evals.press("Run with options")
    idle(page)
    page.get_by_label("Variant").select_option("careful")
    page.get_by_label("Repeats").fill("0")
    evals.press("Run")
    expect(evals.dialog).to_contain_text("Give a whole number")
    page.get_by_label("Repeats").fill("1")
    evals.confirm("Run")
    evals.has_run(2)
    expect(evals.tile("label")).to_contain_text("15 / 16+23 mended, 1 broke: may be chance")
    expect(page.get_by_role("img", name="label: from 0.81 in #1 to 0.94 in #2")).to_be_visible()
    expect(page.locator("[data-case] .s-eval-change").first).to_have_text("broke")

    evals.press("Changed 4")
    expect(evals.names).to_have_count(4)
    idle(page)
    evals.names.first.get_by_role("button").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(evals.panel.get_by_role("heading", level=2)).to_have_text(evals.names.nth(1).inner_text())
    evals.choose(broke := evals.names.first.inner_text())
    idle(page)
    page.reload()
    expect(evals.names).to_have_count(4)
    expect(evals.panel).to_contain_text("It gave “billing”, where “account” is expected.")

    evals.press("Accept as expected")
    expect(page.get_by_role("textbox", name="Expected from now on")).to_have_value("billing")
    project.write(file.name, text := project.read(file.name) + "# changed meanwhile\n")
    evals.press("Accept")
    expect(evals.dialog).to_contain_text("changed meanwhile")
    evals.confirm("Cancel")
    evals.press("Accept as expected")
    evals.confirm("Accept")
    expect(evals.panel).to_contain_text("The file now expects: billing")
    expect(evals.said).to_contain_text("Changed since #2: 1 case.")

    evals.press("Add case")
    idle(page)
    page.get_by_role("textbox", name="ticket").fill("Is there a dark mode?")
    evals.press("Add")
    expect(evals.dialog).to_contain_text("This is required.")
    page.get_by_role("textbox", name="Expected").fill("feature")
    assert axe(page) == []
    evals.confirm("Add")
    expect(page.get_by_role("button", name="All 17")).to_be_visible()
    cases = {case.name: case for case in read_eval(file).cases}
    assert (cases[broke].expected, cases["Is there a dark mode?"].expected) == ("billing", "feature")

    project.write(file.name, text + "colour: red\n")
    expect(page.get_by_role("list", name="Problems")).to_contain_text(f"Line {len(text.splitlines()) + 1}:")
    expect(page.get_by_role("button", name="Run eval")).to_be_disabled()
    idle(page)
    page.get_by_label("Experiment", exact=True).select_option("1")
    expect(evals.tile("label")).to_contain_text("13 / 16")
    assert axe(page) == []
    evals.press("Edit file")
    expect(evals.dialog.get_by_role("textbox")).to_be_focused()
    idle(page)
    page.keyboard.press("Home")
    page.keyboard.type("# ")
    expect(evals.dialog.get_by_role("status")).to_have_text("Saved as you type.")
    evals.confirm("Close")
    expect(page.get_by_role("button", name="Run eval")).to_be_enabled()
    evals.press("Delete")
    evals.confirm("Delete")
    evals.has_run(2)
    expect(page.get_by_label("Experiment", exact=True).get_by_role("option")).to_have_count(1)


def test_an_object_is_expected_through_a_form(project, page):
    project.write("g.graph.yaml", SIZES)
    file = project.write("g.eval.yaml", SIZES_EVAL)
    evals = EvalPage(page).open(project, file.name)
    evals.press("Add case")
    idle(page)
    evals.dialog.get_by_role("textbox", name="word", exact=True).fill("three")
    evals.dialog.get_by_role("textbox", name="Size").fill("5")
    evals.dialog.get_by_role("textbox", name="Note").fill("7")
    evals.confirm("Add")
    evals.press("Run eval")
    evals.has_run(1)

    evals.choose("short")
    evals.press("Accept as expected")
    expect(size := evals.dialog.get_by_role("textbox", name="Size")).to_have_value("2")
    idle(page)
    size.fill("3")
    evals.confirm("Accept")

    expected = [case.expected for case in read_eval(file).cases]
    assert expected == [{"size": 3, "note": ""}, {"size": 5, "note": "7"}]


def test_a_schema_gives_the_first_case_its_form_and_a_wrong_field_is_named(project, page):
    project.write("g.graph.yaml", ORDER)
    file = project.write("g.eval.yaml", "graph: g.graph.yaml\nchecks: {same: output == expected}\n")
    evals = EvalPage(page).open(project, file.name)
    evals.press("Add case")
    idle(page)
    for name, text in {"word": "pot", "Item": "pot", "Net": "12"}.items():
        evals.dialog.get_by_role("textbox", name=name, exact=True).fill(text)
    evals.confirm("Add")
    assert [case.expected for case in read_eval(file).cases] == [{"item": "pot", "price": {"net": 12}}]

    evals.press("Run eval")
    evals.has_run(1)
    expect(evals.line("pot").locator(".s-eval-new")).to_have_text("price net: 3")
    expect(evals.panel).to_contain_text("For price net it gave “3”, where “12” is expected.")


def test_a_graph_with_no_output_is_checked_by_the_channels_that_are_filled_in(project, page):
    project.write("g.graph.yaml", ORDER.replace("output: order", ""))
    evals = EvalPage(page).open(project, project.write("g.eval.yaml", "graph: g.graph.yaml").name)
    evals.press("Add case")
    idle(page)
    evals.dialog.get_by_role("textbox", name="word", exact=True).fill("pot")
    evals.dialog.get_by_role("textbox", name="Item", exact=True).fill("pan")
    evals.confirm("Add")
    evals.press("Run eval")
    evals.has_run(1)
    expect(evals.panel).to_contain_text("For order item it gave “pot”, where “pan” is expected.")


def test_a_chat_is_asked_for_a_message_and_shows_its_last_reply(project, page):
    project.write("g.graph.yaml", CHAT)
    project.write("g.eval.yaml", "graph: g.graph.yaml\nchecks: {said: 'output[-1].content == expected'}\n")
    evals = EvalPage(page).open(project, "g.eval.yaml")
    evals.press("Add case")
    idle(page)
    expect(evals.dialog.get_by_role("textbox", name="last", exact=True)).to_be_hidden()
    evals.dialog.get_by_role("textbox", name="talk").fill("Hello")
    evals.dialog.get_by_role("textbox", name="Expected").fill("Goodbye")
    evals.confirm("Add")
    evals.press("Run eval")
    evals.has_run(1)
    expect(evals.line("Hello").locator(".s-eval-new")).to_have_text("Goodbye")


def test_two_tabs_start_one_experiment_that_is_stopped_and_resumed(project, runs, new_page):
    project.write("steps.py", STEPS)
    project.write("g.graph.yaml", GATED)
    project.write("g.eval.yaml", GATED_EVAL)
    first, second = tabs = [EvalPage(new_page()).open(project, "g.eval.yaml") for _ in "12"]
    for tab in tabs:
        tab.press("Run eval")
        expect(tab.dialog).to_contain_text("the tool steps.py:note")
    assert reading.latest_of_each(runs.threads.database) == {}
    for tab in tabs:
        tab.confirm("Run with real calls")
    project.write("wait1", "")
    expect(second.said).to_contain_text("#1 has scored 1 of 5 cases", timeout=LOADING)
    top = first.line("wrong").bounding_box()

    first.press("Stop")
    expect(second.status).to_have_text("Stopped")
    for item in "0236":
        project.write(f"wait{item}", "")
    second.press("Resume")
    first.has_run(1)

    first.marks_are("right", "wrong", "not run", "check raised", "no verdict")
    expect(first.names.first).to_have_text("<b>right</b>")
    assert first.line("wrong").bounding_box() == top
    first.press("Failing 4")
    first.choose("fails")
    expect(first.panel).to_contain_text("zero")
    assert len(reading.experiments(runs.threads.database, project.relative("g.eval.yaml"))) == 1
