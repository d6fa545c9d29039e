"""Compare on values and paths that are long, or that only look alike."""

from playwright.sync_api import expect

from tests.browser.runs import REVIEW

KEEP = """
nodes: {keep: {kind: set, values: {copy: flag}}}
edges: [{from: START, to: keep}]
"""


def test_only_what_differs_is_marked_however_deep_it_lies(runs, project, page, axe):
    words, items = "tide " * 200_000, [f"item {number}" for number in range(5000)]
    runs.start(KEEP, "a", {"text": f"{words}ebbs here", "items": items, "flag": [1], "own": "<b>x</b>"})
    runs.start(KEEP, "b", {"text": f"{words}flows here", "items": [*items[:9], *items[10:]], "flag": [True]})
    project.visit(page, "/runs/compare?a=a&b=b")

    def channel(name):
        return page.locator(f'[data-channel="{name}"]')

    expect(channel("text").locator("mark")).to_have_text(["ebbs", "flows"])
    expect(channel("flag").locator("del, ins")).to_have_text(["1", "true"])
    expect(channel("own")).to_contain_text("Not in b<b>x</b>")
    expect(channel("items").locator("del, ins")).to_have_text(["item 9"])
    expect(page.get_by_role("table", name="Path").locator(".s-chip")).to_have_text(["Other values"] * 2)
    assert axe(page) == []

    channel("items").get_by_role("button", name="4,990 items the same").dblclick()
    expect(channel("items").get_by_text("item 109", exact=True)).to_have_count(2)
    channel("items").get_by_role("button", name="Show more").press("Enter")
    expect(channel("items").get_by_text("item 110", exact=True)).to_have_count(2)


def test_the_steps_of_a_discarded_turn_are_marked_and_are_no_other_path(runs, project, page):
    runs.start(REVIEW, "a", {"draft": "Wrong"})
    runs.start(REVIEW, "a", {"draft": "Right"}, if_unfinished="discard")
    runs.start(REVIEW, "b", {"draft": "Right"})

    path = project.visit(page, "/runs/compare?a=a&b=b").get_by_role("table", name="Path")

    expect(path).to_contain_text("The same nodes")
    expect(path.locator(".s-chip")).to_have_text(["Discarded"])
