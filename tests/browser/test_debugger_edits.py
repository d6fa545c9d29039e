"""Edits of a run's state: none is lost, and each says what it will do."""

import re

from playwright.sync_api import expect

from tests.browser.answering import press
from tests.browser.debugging import Debugging, threads_of
from tests.browser.waiting import idle

EACH = """
    state:
      words: {type: list, default: [a, b]}
      mark: {type: string, default: "!"}
      said: {type: list, default: [], reducer: append}
    output: said
    nodes:
      each: {kind: map, over: words, concurrency: 1}
      say: {kind: set, values: {said: item + mark}}
    edges: [{from: START, to: each}, {from: each, to: say, route: body}]
    layout: {START: [64, 0], each: [0, 110], say: [0, 240], END: [64, 370]}
"""


def output_of(run):
    return threads_of(run.project).get(run.thread).output


def expect_fork(run, parent, status):
    expect(run.page).not_to_have_url(re.compile(parent))
    idle(run.page)
    run.expect_run(status)


def held_in_map(project, page):
    run = Debugging(project, page, EACH)
    run.break_at("say")
    run.run("paused")
    run.break_at("say")
    run.menu("Edit state")
    return run, run.dialog.get_by_label("State of")


def test_edits_last_through_a_change_of_part_and_a_reload_and_are_saved_together(project, page, axe):
    run, part = held_in_map(project, page)
    part.select_option(label="The whole run")
    run.fill("words", "[oops")
    run.fill("mark", "?")
    part.select_option(label="each › item 2")
    run.fill("item", "z")
    expect(run.dialog).to_contain_text("Also edited: The whole run.")
    page.mouse.click(5, 500)
    press(run.dialog, "Save")
    expect(run.dialog.get_by_label("mark")).to_be_visible()  # the part with the invalid value
    run.fill("words", '["a", "b"]')
    idle(page)

    page.reload()

    expect(part.get_by_role("option")).to_have_text(
        ["The whole run (edited)", "each › item 1", "each › item 2 (edited)"]
    )
    assert axe(page) == []
    run.confirm("Save")
    run.control("Continue").click()
    run.expect_run("completed")
    assert output_of(run) == ["a?", "z?"]
    page.reload()
    run.expect_run("completed")
    expect(run.dialog).to_have_count(0)


def test_an_edit_that_comes_too_late_says_so_and_offers_the_fork_that_is_in_time(project, page, axe):
    run, part = held_in_map(project, page)
    parent = run.thread
    part.select_option(label="The whole run")
    run.fill("mark", "?")
    idle(page)
    expect(run.dialog.get_by_role("status")).to_be_hidden()
    run.fill("words", '["x"]')
    expect(run.dialog).to_contain_text("The map “each” has begun, and keeps the items that it began with.")
    assert axe(page) == []
    run.confirm("Fork before “each”")
    expect_fork(run, parent, "completed")
    assert output_of(run) == ["x?"]
    assert threads_of(project).get(parent).state["words"] == ["a", "b"]

    parent = run.thread
    run.menu("Edit state")
    expect(run.dialog).to_contain_text("nothing runs on the new values")
    run.fill("said", "[]")
    expect(run.dialog).to_contain_text("none would run on it")
    run.fill("said", '["x?"]')
    run.fill("mark", ".")
    run.confirm("Fork after step 1")
    expect_fork(run, parent, "completed")
    assert output_of(run) == ["x."]

    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.get_by_role("heading", name="Compare runs")).to_be_visible()
    expect(page.get_by_role("link", name=parent).first).to_be_visible()


def test_an_edit_of_a_run_that_another_tab_has_finished_is_not_saved_unwarned(project, page, new_page):
    run, part = held_in_map(project, page)
    parent = run.thread
    part.select_option(label="The whole run")
    run.fill("mark", "?")
    project.open(new_page(), run.name).get_by_role("button", name="Continue").click()
    run.expect_run("completed")

    press(run.dialog, "Save")

    expect(run.dialog).to_contain_text("Nothing was saved: the run has gone on meanwhile.")
    expect(run.dialog).to_contain_text("nothing runs on the new values")
    assert threads_of(project).get(parent).state["mark"] == "!"
    run.confirm("Fork after step 0")
    expect_fork(run, parent, "completed")
    assert output_of(run) == ["a?", "b?"]


def test_an_answer_that_edits_the_list_of_its_map_offers_the_fork_too(project, page):
    run = Debugging(project, page, EACH + "    interrupt_before: [say]\n")
    run.run("paused")
    parent = run.thread
    run.fill("words", '["x"]')
    expect(run.dialog).to_contain_text("keeps the items that it began with")

    press(run.dialog, "Fork before “each”")

    expect_fork(run, parent, "paused")
    run.confirm("Approve")
    run.expect_run("completed")
    assert output_of(run) == ["x!"]


def test_an_earlier_step_has_its_own_output_and_edits_and_lasts_until_escape(project, page):
    run = Debugging(project, page, EACH)
    run.run()
    parent = run.thread
    run.step_row(2).click()
    expect(page).to_have_url(re.compile("&step=2$"))
    page.reload()
    expect(run.step_row(2)).to_have_attribute("aria-selected", "true")
    expect(run.shown("Output")).to_contain_text('Channel "said", after step 2')
    assert "b!" not in run.download("Download the output")[1]

    run.menu("Edit state and fork")
    expect(page.get_by_role("dialog", name="Fork after step 2")).to_be_visible()
    run.dialog.get_by_label("State of").select_option(label="The whole run")
    expect(run.dialog.get_by_label("said")).to_have_value('["a!"]')
    run.press("Escape")
    expect(run.dialog).to_have_count(0)
    expect(run.shown("State")).to_contain_text("After step 2")

    run.press("Escape")

    expect(run.shown("State")).to_contain_text("Now, with all finished steps merged")
    expect(page).to_have_url(re.compile(f"thread={parent}$"))
    run.node("each").click()
    run.tab("This run")
    run.panel.get_by_role("button", name="Item 2").click()
    expect(page).to_have_url(re.compile("&in="))
    page.reload()
    run.expect_steps("say")
    expect(page.get_by_role("button", name="each › item 2")).to_be_visible()
