"""Resume on the Runs page, when the graph's file has changed or the budget is used up."""

import pytest
from playwright.sync_api import expect

from studio import RunFailed
from tests.browser.test_runs_page import PAID, line
from tests.live_server import until

BROKEN = """
state: {reply: {}}
agents: {writer: {model: scripted, replies: [Not a number]}}
nodes:
  write: {kind: llm, agent: writer, prompt: Count., into: reply, schema: {type: object}}
edges: [{from: START, to: write}]
"""
MENDED = BROKEN.replace("Not a number", "'{\"n\": 1}'")


def test_resume_says_that_an_agent_was_mended_and_offers_the_choice(runs, project, page, axe):
    for name in "abc":
        with pytest.raises(RunFailed):
            runs.start(BROKEN, name)
    project.write("g.graph.yaml", MENDED)
    dialog = project.visit(page, "/runs").get_by_role("dialog")

    def resume_first(answer):
        line(page, "a").get_by_role("button", name="Resume").click()
        expect(dialog).to_contain_text('Changed: agent "writer".')
        assert axe(page) == []
        dialog.get_by_role("button", name=answer).click()
        expect(dialog).to_have_count(0)

    before = runs.threads.summary("a")
    resume_first("Cancel")
    assert runs.threads.summary("a") == before
    resume_first("Go on without them")
    until(lambda: runs.threads.summary("a").updated > before.updated)
    runs.reaches("a", "failed")
    assert runs.threads.summary("a").version == before.version
    resume_first("Use the changes")
    expect(line(page, "a")).to_have_attribute("data-status", "completed")

    page.get_by_label("Select all").check()
    page.get_by_role("group", name="Selection").get_by_role("button", name="Resume 2").click()
    expect(dialog).to_contain_text("c, b")
    dialog.get_by_role("button", name="Use the changes").click()
    assert [runs.reaches(name, "completed").state for name in "bc"] == [{"reply": {"n": 1}}] * 2


def test_a_budget_must_be_above_what_was_spent(runs, project, page):
    for name in "ab":
        runs.start(PAID, name, budget=0.0001)
    server = project.server
    refused = page.request.post(
        f"{server.url}/api/threads/a/resume", headers=server.headers, data={"budget": 0.001}
    )
    assert (refused.status, "has spent $0.003" in refused.json()["detail"]) == (422, True)
    project.write("g.graph.yaml", PAID.replace("agent: writer", "agent: nobody"))

    project.visit(page, "/runs").get_by_label("Select all").check()
    page.get_by_role("group", name="Selection").get_by_role("button", name="Resume").click()
    expect(page.get_by_role("dialog")).to_contain_text("It cannot be used")
    page.get_by_role("dialog").get_by_role("button", name="Resume").click()
    budget = page.get_by_role("textbox", name="Budget")
    budget.fill("0.001")
    budget.press("Enter")
    expect(page.get_by_text("Give more than the $0.003 (counting example prices)")).to_be_visible()
    assert runs.threads.summary("a").reason == "budget"
    budget.fill("1")
    budget.press("Enter")

    for name in "ab":
        expect(line(page, name)).to_have_attribute("data-status", "completed")
