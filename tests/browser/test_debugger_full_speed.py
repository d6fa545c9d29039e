from playwright.sync_api import expect

from tests.browser.debugging import Debugging, threads_of

RACE = """
    state: {n: {type: integer, default: 0}, more: {type: boolean, default: true}}
    nodes:
      often: {kind: loop, until: not more, max_passes: 1000000}
      add: {kind: function, call: "steps.py:add"}
    edges: [{from: START, to: often}, {from: often, to: add, route: body}]
    layout: {START: [64, 0], often: [0, 110], add: [0, 240], END: [64, 370]}
"""
ADD = """
    from pathlib import Path

    def add(state):
        return {"n": state["n"] + 1, "more": not Path("enough").exists()}
"""
ONLY_ROWS_IN_SIGHT = """() => {
    const grid = document.querySelector("body[data-blurred] .s-timeline");
    const rows = [...(grid?.querySelectorAll("[role=row]") ?? [])].map((row) => row.getBoundingClientRect());
    if (!rows.length) return false;
    const {top, bottom} = grid.getBoundingClientRect();
    return rows[0].top < top + 8 && rows[0].top > top - 60 && Math.abs(bottom - rows.at(-1).bottom) < 8;
}"""


def test_a_run_at_full_speed_fills_the_timeline_and_each_tab_keeps_its_own_moment(project, page, new_page):
    run = Debugging(project, page, RACE, ADD)
    try:
        run.run(until="running")
        page.wait_for_function(ONLY_ROWS_IN_SIGHT)
    finally:
        run.let("enough")
    run.expect_run("completed")
    expect(page.locator("body[data-blurred]")).to_have_count(0)
    visits = f"{threads_of(project).get(run.thread).state['n']:,} visits"

    other = project.visit(new_page(), page.url.removeprefix(project.server.url))
    add = other.locator('[data-node="add"]')
    expect(add).to_contain_text(visits)
    other.get_by_role("grid").press("Home")
    other.locator('[role=row][data-step="4"]').click()
    expect(add).to_contain_text("3 visits")
    run.select("often")
    expect(run.node("add")).to_contain_text(visits)
    other.get_by_role("grid").press("Escape")
    expect(add).to_contain_text(visits)
