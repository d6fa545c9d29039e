"""The Costs page."""

import csv
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from time import time as now

from playwright.sync_api import expect

from studio.store import ledger
from tests.browser.waiting import idle

SCRIPTED = """
agents: {writer: {model: scripted, replies: [Hello], price: {input: 0, output: 1000}}}
nodes: {write: {kind: llm, agent: writer, prompt: Write., into: text}}
edges: [{from: START, to: write}]
"""
# The room between each date under the chart and the next, in pixels.
GAPS = """(columns) => columns
  .map((each) => [each.getBoundingClientRect().x, parseFloat(getComputedStyle(each, "::after").width) / 2])
  .filter(([, half]) => half)
  .flatMap(([x, half], index, all) => (index ? [x - half - all[index - 1][0] - all[index - 1][1]] : []))"""


def charge(
    runs, cost, *, days_ago=0, graph="a.graph.yaml", node="write", model="openai:big", inherited=False
):
    moment = datetime.combine(date.today() - timedelta(days_ago), time(0, 1)).timestamp()
    amount = cost and Decimal(cost)
    entry = ledger.Entry(
        "t", graph, node, 1, "agent", *model.split(":"), 100, 0, 10, amount, "ok", inherited, moment
    )
    with runs.threads.database.write() as connection:
        ledger.add(connection, [entry])


def total(page, name):
    return page.get_by_role("group", name=name).locator(".s-total-figure")


def bars(page, chart):
    return page.get_by_role("region", name=chart).get_by_role("listitem")


def test_a_scripted_run_appears_live_as_an_example_and_not_as_spending(runs, project, page, axe):
    project.visit(page, "/costs")
    expect(page.get_by_text("No model calls yet")).to_be_visible()
    assert axe(page) == []

    runner = runs.runner(SCRIPTED)
    runner.invoke(thread_id="t")

    expect(total(page, "At example prices")).to_have_text(f"${runner.cost_report('t').total:.4f}")
    expect(total(page, "Spent")).to_have_text("$0.00")
    expect(bars(page, "By model")).to_have_text([re.compile("Scripted stand-in.*example")])


def test_spending_is_charted_by_day_graph_model_and_node(runs, project, page, axe):
    charge(runs, "1.50")
    charge(runs, "0.50", node="<b>check</b>", model="openai:small")
    charge(runs, "4", days_ago=1, graph="b.graph.yaml")
    charge(runs, None, days_ago=2, graph="b.graph.yaml", model="ollama:mystery")
    charge(runs, "99", inherited=True)
    page.emulate_media(color_scheme="dark")
    project.visit(page, "/costs")

    expect(page.get_by_role("group", name="Spent")).to_contain_text("$6.00and 1 call of unknown cost")
    days = page.get_by_role("region", name="By day").get_by_role("img")
    assert [each.get_attribute("aria-label").split(": ")[1] for each in days.all()] == [
        "1 call · unknown",
        "1 call · $4.00",
        "2 calls · $2.00",
    ]
    yesterday, today = (each.bounding_box()["height"] for each in days.locator(".s-fill").all())
    assert abs(yesterday - 2 * today) < 1
    expect(bars(page, "By graph")).to_contain_text(["$4.00+ unknown", "$2.00"])
    expect(bars(page, "By model")).to_contain_text([re.compile("mystery.*unknown"), "$5.50", "$0.5000"])
    expect(bars(page, "By node").last).to_contain_text("<b>check</b>")
    assert axe(page) == []


def test_a_dropped_call_says_so_and_the_csv_sums_to_real_money(runs, project, page):
    runs.runner(SCRIPTED).invoke(thread_id="t")
    charge(runs, "1.50")
    dropped = ledger.Entry("t", "b", "n", 1, "agent", "openai", "big", 0, 0, 0, None, "dropped", False, now())
    with runs.threads.database.write() as connection:
        ledger.add(connection, [dropped])

    project.visit(page, "/costs")

    expect(page.get_by_role("region", name="By day")).to_contain_text("Dropped call")
    expect(page.locator(".s-costs")).not_to_contain_text(re.compile("known price"))
    expect(bars(page, "By model").first).to_contain_text("$1.50+ 1 dropped")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines())
    assert sorted(row["cost"] for row in rows) == ["0", "1.5", "unknown"]
    expect(project.visit(page, "/runs").locator(".s-amount")).to_contain_text("+ 1 dropped")


def test_the_period_and_the_graph_narrow_the_charts_and_the_csv(runs, project, page):
    charge(runs, "1", days_ago=6, node="=SUM(A1)")
    charge(runs, "2", days_ago=7)
    charge(runs, "4", graph="b.graph.yaml")
    charge(runs, "8", days_ago=400)
    expect(total(project.visit(page, "/costs"), "Spent")).to_have_text("$7.00")

    page.get_by_label("Period").select_option("all")
    expect(total(page, "Spent")).to_have_text("$15.00")
    expect(page.get_by_role("region", name="By month")).to_be_visible()
    page.get_by_label("Period").select_option("7")
    page.get_by_label("Graph", exact=True).select_option("a.graph.yaml")
    expect(total(page, "Spent")).to_have_text("$1.00")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()

    [row] = csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines())
    assert download.value.suggested_filename == "costs.csv"
    assert (row["day"], row["node"], row["cost"]) == (str(date.today() - timedelta(6)), "'=SUM(A1)", "1")


def test_many_nodes_are_summed_into_a_last_bar(runs, project, page):
    for number in range(1, 11):
        charge(runs, str(number), node=f"node {number}")

    expect(bars(project.visit(page, "/costs"), "By node").last).to_contain_text(
        re.compile(r"3 other nodes.*\$6.00")
    )


def test_the_dates_stand_apart_on_a_phone(runs, project, phone):
    charge(runs, "1")
    charge(runs, "1", days_ago=400)

    for period in ("7", "30", "all"):
        project.visit(phone, "/costs").get_by_label("Period").select_option(period)
        gaps = idle(phone).locator(".s-column").evaluate_all(GAPS)
        assert len(gaps) >= 2, period
        assert min(gaps) >= 16, period
