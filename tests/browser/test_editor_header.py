"""The editor's header and the bottom panel's tabs at every width."""

from playwright.sync_api import expect

from tests.browser.debugging import Debugging, chain, threads_of
from tests.browser.inspector import Editor
from tests.browser.waiting import idle

GRAPH = """
    name: A very long name for a graph that drafts, grades and then publishes the quarterly report
    agents:
      writer: {model: scripted, replies: [Hello]}
    nodes:
      write: {kind: llm, agent: writer, prompt: Write, into: draft}
      fail: {kind: set, values: {n: 1 / 0}}
    edges: [{from: START, to: write}, {from: write, to: fail}, {from: fail, to: END}]
"""

_FAULTS = """(selector) => {
    const parts = [...document.querySelectorAll(selector)]
        .filter((part) => part.checkVisibility())
        .map((part) => [part.ariaLabel ?? part.textContent, part.getBoundingClientRect()]);
    const faults = document.querySelector(".s-header h1").offsetWidth < 48 ? ["no room for the name"] : [];
    const status = document.querySelector(".s-header [role=timer]");
    if (status.scrollWidth > status.clientWidth) faults.push("the run's cost is cut off");
    for (const [index, [name, a]] of parts.entries()) {
        if (a.left < 0 || a.right > innerWidth) faults.push(`${name} is outside`);
        for (const [other, b] of parts.slice(index + 1))
            if (a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom && b.top < a.bottom)
                faults.push(`${name} over ${other}`);
    }
    return faults.map((fault) => `${innerWidth}: ${fault}`);
}"""


def faults_among(page, selector):
    faults = []
    for width in (
        *range(390, 1441, 30),
        761,
        1101,
        1201,
        1321,
        1381,
        1421,
        1621,
    ):  # and just above each change of layout
        page.set_viewport_size({"width": width, "height": 900})
        faults += page.evaluate(_FAULTS, selector)
    return faults


def test_nothing_overlaps_with_a_long_name_a_run_and_a_field_that_is_not_saved(project, page):
    editor = Editor(project, page, GRAPH)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("button", name="Resume", exact=True).first).to_be_visible()
    idle(page)
    editor.tab("Settings")
    editor.type("Name", "write")
    editor.press("Enter")
    expect(page.get_by_role("status", name="Saving")).to_have_text("Not saved")

    assert faults_among(page, ".s-header :is(a, .s-button, h1, .s-saved, [role=timer])") == []


def test_a_forks_tools_at_an_earlier_step_cover_no_tab(project, page):
    nodes = chain(a="{kind: set, values: {log: '1'}}", b="{kind: finish}")
    run = Debugging(project, page, f"name: Two steps\n{nodes}")
    run.run()
    project.visit(page, f"/run?thread={threads_of(project).fork(run.thread, 1)}&step=0")
    expect(page.get_by_role("link", name="Compare", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="After step 0")).to_be_visible()

    assert faults_among(page, ".s-dock > .s-tab-strip :is(a, button)") == []
