"""The approval dialog and the inbox, on runs that another process started."""

import re
import subprocess
import sys

from playwright.sync_api import expect

from studio import START, StateGraph, Store
from tests.browser.answering import press, review
from tests.browser.runs import REVIEW

ITEMS = """
state:
  items: {type: list, default: [ant, bee, cat]}
  kept: {type: list, default: [], reducer: append}
nodes:
  each: {kind: map, over: items, as: item}
  check: {kind: approval, message: "Keep {{ item }}?", choices: [keep, drop]}
  keep: {kind: set, values: {kept: item}}
edges:
  - {from: START, to: each}
  - {from: each, to: check, route: body}
  - {from: check, to: keep, route: keep}
  - {from: check, to: END, route: drop}
"""

BRANCHES = """
state:
  log: {type: list, default: [], reducer: append}
  ready: {type: boolean, default: false}
  seen: {}
nodes:
  left: {kind: set, values: {log: "'left'"}}
  right: {kind: set, values: {log: "'right'"}}
  look: {kind: set, values: {seen: "[log, ready]"}}
edges:
  - {from: START, to: left}
  - {from: START, to: right}
  - {from: left, to: look}
interrupt_before: [look]
"""

TOOL = """
state: {result: {type: string}}
agents:
  clerk:
    model: scripted
    tools: [{call: "steps.py:refund", approval: true}]
    replies: [{tool_calls: [{name: refund, arguments: {order: 1042, amount: 34.5}}]}, Done.]
nodes:
  help: {kind: llm, agent: clerk, prompt: Help., into: result}
edges: [{from: START, to: help}]
"""

QUESTION = """
nodes:
  ask: {kind: function, call: "steps.py:ask"}
edges: [{from: START, to: ask}]
"""


def test_a_scripts_run_appears_live_and_goes_on_with_the_edits(runs, project, page, axe):
    project.visit(page, "/approvals")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    runs.start(REVIEW, "t")
    expect(page).to_have_title("(1) Approvals · Graph Studio")

    press(page, "Review")
    dialog = page.get_by_role("dialog", name="Publish this?")
    expect(dialog.get_by_role("group", name="score")).to_contain_text("0.86")
    assert axe(page) == []
    dialog.get_by_label("draft").fill("42")
    dialog.get_by_label("Comment").fill("Short is good")
    press(dialog, "Approve")

    state = runs.reaches("t", "completed").state
    assert (state["article"], state["verdict"]["comment"]) == ("42", "Short is good")
    expect(dialog).to_be_hidden()
    expect(page).to_have_title("Approvals · Graph Studio")
    past = page.get_by_role("region", name="Past answers").get_by_role("listitem")
    expect(past).to_contain_text(re.compile("Publish this.*Short is good.*Edited draft.*Approve"))


def test_a_run_from_the_command_line_is_answered_here(runs, project, page):
    project.visit(page, "/approvals")
    command = [sys.executable, "-m", "studio", "run", project.write("g.graph.yaml", REVIEW), "--thread", "t"]
    assert subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 3

    press(page, "Review")
    press(page.get_by_role("dialog"), "Approve")

    assert runs.reaches("t", "completed").state["article"] == "Tides come from the Moon."


def test_the_count_is_on_every_page(runs, project, page):
    runs.start(REVIEW, "first")
    for address in ("/", "/runs", "/costs", f"/graph/{project.relative('g.graph.yaml')}"):
        expect(project.visit(page, address).locator("[data-waiting]")).to_have_text("1")
        expect(page).to_have_title(re.compile(r"^\(1\) "))

    runs.start(REVIEW, "second")
    expect(page.locator("[data-waiting]")).to_have_text("2")


def test_a_bad_edit_is_explained_in_place_and_nothing_typed_is_lost(runs, project, page):
    runs.start(REVIEW, "t")
    dialog = review(project, page)
    dialog.get_by_label("draft").fill("Kept")
    dialog.get_by_label("words").fill("1.5")
    dialog.get_by_label("Comment").fill("Also kept")
    press(dialog, "Approve")
    expect(dialog.get_by_text("Give a whole number.")).to_be_visible()
    expect(dialog.get_by_label("words")).to_be_focused()
    assert runs.threads.summary("t").status == "paused"

    press(dialog, "Decide later")
    expect(dialog).to_be_hidden()
    press(page, "Review")
    expect(dialog.get_by_label("Comment")).to_have_value("Also kept")
    dialog.get_by_label("words").fill("12345678901234567891")
    press(dialog, "Approve")

    state = runs.reaches("t", "completed").state
    assert (state["article"], state["words"]) == ("Kept", 12345678901234567891)


def test_an_approval_shows_values_that_were_edited_while_it_waited(runs, project, page):
    runs.start(REVIEW, "t")
    runs.threads.update_state("t", {"draft": "A later draft.", "score": 0.25})
    project.visit(page, "/approvals").get_by_role("button", name="Review", exact=True).click()
    expect(page.get_by_role("textbox", name="draft")).to_have_value("A later draft.")
    expect(page.get_by_role("group", name="score")).to_contain_text("0.25")


def test_when_one_tab_answers_the_other_says_so(runs, project, new_page):
    runs.start(REVIEW, "t")
    idle = review(project, new_page())
    expect(idle).to_be_visible()

    press(review(project, new_page()), "Reject")

    expect(idle).to_contain_text("was answered elsewhere with “reject”")
    press(idle, "Close")
    expect(idle).to_be_hidden()
    assert runs.reaches("t", "stopped").reason == "rejected"


def test_several_pauses_come_in_turn_and_a_double_click_answers_one(runs, project, page):
    runs.start(ITEMS, "t")
    dialog = review(project, page)
    expect(dialog).to_contain_text("1 of 3")
    press(dialog, "Next pause")
    page.get_by_role("dialog", name="Keep bee?").get_by_role("button", name="Drop").click()

    keep = page.get_by_role("dialog", name="Keep cat?").get_by_role("button", name="Keep")
    keep.click()
    last = page.get_by_role("dialog", name="Keep ant?")
    expect(last.get_by_role("button", name="Keep")).to_be_enabled()
    last.get_by_role("button", name="Keep").dispatch_event("click", {"detail": 2})
    press(last, "Drop")

    assert runs.reaches("t", "completed").state["kept"] == ["cat"]
    expect(dialog).to_be_hidden()


def test_an_interrupt_shows_and_edits_the_state_of_its_own_branch(runs, project, page):
    runs.start(BRANCHES, "t")
    dialog = review(project, page, 'Paused before "look".')
    expect(dialog.get_by_label("log")).to_have_value('["left"]')

    dialog.get_by_label("log").fill('["edited"')
    press(dialog, "Approve")
    expect(dialog.get_by_text("This is not JSON yet")).to_be_visible()
    dialog.get_by_label("log").fill('["edited"]')
    dialog.get_by_role("switch", name="ready").check()
    press(dialog, "Approve")

    assert runs.reaches("t", "completed").state["seen"] == [["edited"], True]


def test_an_interrupt_at_a_join_shows_every_branch(runs, project, page):
    runs.start(BRANCHES.replace("interrupt_before", "  - {from: right, to: look}\ninterrupt_before"), "t")

    expect(review(project, page).get_by_label("log")).to_have_value('["left", "right"]')


def test_a_tool_call_shows_its_arguments_and_is_made_only_once_approved(runs, project, page):
    project.write(
        "steps.py",
        """
        from pathlib import Path

        def refund(order: int, amount: float):
            Path(__file__).with_name("paid.txt").write_text(str(amount))
        """,
    )
    runs.start(TOOL, "t")
    dialog = review(project, page, "Let clerk call refund?")
    expect(dialog.get_by_role("group", name="amount")).to_contain_text("34.5")
    expect(dialog).to_contain_text("at example prices")
    assert not (project.path / "paid.txt").exists()

    press(dialog, "Approve")

    runs.reaches("t", "completed")
    assert project.read("paid.txt") == "34.5"


def test_a_question_takes_its_answer_as_text(runs, project, page):
    project.write("steps.py", "def ask(state, ctx):\n    return {'city': ctx.ask('Which city?')}\n")
    runs.start(QUESTION, "t")
    dialog = review(project, page, "Which city?")
    press(dialog, "Send")
    expect(dialog.get_by_text("Write an answer first.")).to_be_visible()

    dialog.get_by_label("Answer").fill("Łódź")
    page.keyboard.press("Enter")

    assert runs.reaches("t", "completed").state == {"city": "Łódź"}


def test_a_deadline_is_shown_and_so_is_its_passing(runs, project, page):
    runs.start(REVIEW.replace("into: verdict", "timeout: 3600"), "t")
    dialog = review(project, page)
    expect(dialog).to_contain_text(re.compile(r"Expires in 59 minutes \(\S+ \S+ \S+\)"))

    with runs.threads.database.write() as connection:
        connection.exec_driver_sql("UPDATE studio_pauses SET deadline = 1")

    expect(dialog).to_contain_text("This request has expired.")
    expect(dialog.get_by_text("Expires in")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(page.get_by_role("region", name="Past answers")).to_contain_text("Expired")


def test_a_run_that_only_its_script_can_drive_is_answered_and_says_what_to_run(runs, project, page):
    graph = StateGraph()
    graph.add_node("work", lambda state: {"done": True})
    graph.add_edge(START, "work")
    runner = graph.compile(checkpointer=Store(runs.file), interrupt_before=["work"])
    runner.invoke(thread_id="nightly")

    press(review(project, page), "Approve")

    expect(
        page.get_by_text(re.compile('Your answer is saved.* again with the thread id "nightly"'))
    ).to_be_visible()
    assert runner.invoke(thread_id="nightly").state == {"done": True}


def test_markup_stays_text_and_all_fits_a_phone_in_the_dark(runs, project, page, axe):
    markup = "<img src=x onerror=alert(1)>{{ 1 }}" + "w" * 200
    text = REVIEW.replace('"Publish this?"', '"{{ draft }}"')
    runs.start(text, "<b>id</b>", {"draft": markup + "\ud800"})
    runs.start(text, "past", {"draft": markup})
    runs.threads.answer("past", "approve", comment=markup, by=markup)
    page.set_viewport_size({"width": 360, "height": 640})
    page.emulate_media(color_scheme="dark")
    overflowing = """() => [...document.querySelectorAll(".s-frame *, .s-dialog *")]
        .filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML)"""

    project.visit(page, "/approvals")
    expect(page.get_by_role("link", name="<b>id</b>")).to_be_visible()
    assert axe(page) == []
    press(page, "Review")
    expect(page.get_by_role("dialog").get_by_role("heading")).to_contain_text("<img src=x")
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)

    assert axe(page) == []
    assert page.evaluate(overflowing) == []
    assert page.locator("img, b").count() == 0


def test_a_long_inbox_is_paged_and_can_be_gone_through_as_a_whole(runs, project, page):
    runs.start(ITEMS, "many", {"items": list(range(16))})
    runs.start(REVIEW, "last")
    project.visit(page, "/approvals")
    waiting = page.get_by_role("region", name="Waiting").get_by_role("listitem")
    expect(waiting).to_have_count(15)
    press(page, "Next page")
    expect(waiting).to_have_count(2)

    press(page, "Review all")
    press(page.get_by_role("dialog", name="Keep 0?"), "Previous pause")

    expect(page.get_by_role("dialog", name="Publish this?")).to_contain_text("17 of 17")
