"""`batch` over files, restarts, older graphs, and the workbook of results."""

import csv
import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from studio.store import batch_rows
from tests.cli.commands import calls, finished, real, started
from tests.live_server import until

GRAPH = """
state:
  scan: {type: file, required: true}
  invoice:
    type: object
    schema:
      type: object
      properties:
        number: {type: string}
        date: {type: string, format: date}
        total: {type: number}
        vendor: {type: object, properties: {name: {type: string}, vat: {type: boolean}}}
        lines:
          type: array
          items: {type: object, properties: {item: {type: string}, due: {type: string, format: date}}}
output: invoice
nodes:
  read: {kind: function, call: "reading.py:read"}
  large: {kind: decision, condition: invoice.total > 100}
  check: {kind: approval, edit: [invoice]}
edges:
  - {from: START, to: read}
  - {from: read, to: large}
  - {from: large, to: check, route: true}
  - {from: large, to: END, route: false}
  - {from: check, to: END, route: approve}
  - {from: check, to: END, route: reject}
"""
READING = """
import json, os
from helper import parse

def read(state, ctx):
    invoice = parse(ctx.files.read(state["scan"]))
    if target := invoice.pop("spoil", None):
        open(target, "w").write('{"total": 99}')
    return {"invoice": invoice}
"""


def put(name, **invoice):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps({"total": 1} | invoice), encoding="utf-8")


@pytest.fixture
def batch(studio, folder):
    (folder / "invoices.graph.yaml").write_text(GRAPH, encoding="utf-8")
    (folder / "reading.py").write_text(READING, encoding="utf-8")
    (folder / "helper.py").write_text("from json import loads as parse\n", encoding="utf-8")
    return lambda *options: studio("batch", "invoices.graph.yaml", *options)


def by_key(outcome, part="status"):
    return {row["key"]: row[part] for row in outcome.json["rows"]}


def sheet(name="Results", file="out.xlsx"):
    titles, *rows = openpyxl.load_workbook(file)[name].values
    return [dict(zip(titles, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("given", "keys"),
    [
        (["in [1]/*.txt"], ["2.txt", "10.txt", "A.TXT"]),
        (["in [1]"], ["2.txt", "10.txt", "A.TXT", "b.md"]),
        (["in [1]/**/*.txt"], ["2.txt", "10.txt", "A.TXT", "may/2.txt"]),
        (["in [1]/*.md", "--files", "in [1]/may"], ["b.md", "may/2.txt"]),
        (["in [1]/10.txt", "in [1]/2.txt"], ["2.txt", "10.txt"]),
    ],
)
def test_each_file_is_a_row_under_its_relative_name(batch, given, keys):
    for name in (
        "2.txt",
        "10.txt",
        "A.TXT",
        "b.md",
        "may/2.txt",
        ".x.txt",
        "~$x.txt",
        ".git/x.txt",
        "Thumbs.db",
    ):
        put(f"in [1]/{name}", number=name)

    outcome = batch("--files", *given, "--json")

    assert [(row["thread_id"], row["output"]["number"]) for row in outcome.json["rows"]] == [
        (f"in [1]/{key}", key) for key in keys
    ]
    assert ("subfolders" in outcome.err) == (given == ["in [1]"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "Give a file of rows"),
        ("in", "write --files before in"),
        ("--files in/*.pdf", "matches no file"),
        ("--files *.txt", "write '**/*.txt'"),
        ("--files in/a.txt in/may/b.txt", "Put the pattern in quotes"),
        ("rows.csv --files in/*.txt", "not both"),
        ("--files in --into scna", 'Did you mean "scan"'),
        ("--files in --into invoice", "cannot hold a file"),
        ("--files in --key id", "does not go with --files"),
        ("--files in --out in/a.txt", "would overwrite"),
        ("--files in --restart running", "Give one of: changed"),
        ("--files in --columns", "Add --out"),
    ],
)
def test_a_bad_request_says_what_to_write(batch, folder, options, cause):
    for name in ("in/a.txt", "in/may/b.txt", "rows.csv"):
        put(name)

    outcome = batch(*options.split())

    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    assert not (folder / ".studio").exists()


def test_results_among_the_files_do_not_become_a_row(batch):
    put("in/z.txt")

    for _ in range(2):
        assert by_key(batch("--files", "in", "--out", "in/out.xlsx", "--json")) == {"z.txt": "completed"}


def test_a_changed_file_is_reported_and_runs_afresh_on_request(batch, studio):
    put("in/b.txt", total=500)
    put("in/c.txt", total=3)
    batch("--files", "in")
    put("in/a.txt", total=1)
    put("in/b.txt", total=2)

    seen = batch("--files", "in", "--json")
    assert by_key(seen) == {"a.txt": "completed", "b.txt": "changed", "c.txt": "completed"}
    assert "Row 2 (b.txt) changed" in seen.err and "--restart changed" in seen.err

    again = batch("--files", "in", "--restart", "changed", "--json")
    assert [each["total"] for each in by_key(again, "output").values()] == [1, 2, 3]
    old = studio("show", "in/b.txt (replaced 1)", "--json").json
    assert (old["status"], old["pending"], old["state"]["invoice"]) == ("stopped", [], {"total": 500})


def test_a_file_that_changes_after_it_was_hashed_is_not_run_under_the_old_hash(batch, studio):
    put("in/a.txt", spoil="in/b.txt")
    put("in/b.txt")

    first = batch("--files", "in", "--concurrency", 1, "--json")

    assert (first.code, by_key(first)["b.txt"], studio("show", "in/b.txt").code) == (2, "changed", 2)
    assert by_key(batch("--files", "in", "--json"), "output")["b.txt"] == {"total": 99}


def test_a_column_holds_paths_from_the_file_of_rows(batch):
    put("data/scans/a.txt", total=7)
    Path("data/rows.csv").write_text("scan\nscans\\a.txt\nscans/none.txt\n", encoding="utf-8")

    good, bad = batch("data/rows.csv", "--json").json["rows"]
    put("data/scans/a.txt", total=8)

    assert (good["output"], bad["status"], "none.txt" in bad["detail"]) == ({"total": 7}, "invalid", True)
    assert by_key(batch("data/rows.csv", "--json"))["1"] == "changed"


def test_the_workbook_has_typed_fields_lines_and_reviews(batch, studio):
    lines = [{"item": "=1+1", "due": "2026-02-01"}, {"item": "2026-02-01"}]
    put(
        "in/a.txt",
        lines=lines,
        vendor={"vat": True, "name": "Acme"},
        date="2026-01-31",
        number="007",
        total=1.5,
    )
    put("in/b.txt", total=200, extra=[1])
    put("in/c.txt", total=300, lines=[{"item": "gold"}])
    put("in/d.txt", date="31/31/26")
    batch("--files", "in")
    studio("resume", "in/b.txt", "--choice", "approve")
    studio("resume", "in/c.txt", "--choice", "reject", "--comment", "Not ours")

    outcome = batch("--files", "in", "--out", "out.xlsx")

    assert "3 completed (3 in earlier runs, 1 rejected)" in outcome.out
    a, b, c, d = sheet()
    assert list(a.items())[:10] == [
        ("file", "a.txt"),
        ("status", "completed"),
        ("detail", None),
        ("output.number", "007"),
        ("output.date", datetime(2026, 1, 31)),
        ("output.total", 1.5),
        ("output.vendor.name", "Acme"),
        ("output.vendor.vat", True),
        ("output.lines", 2),
        ("output.extra", None),
    ]
    assert (a["review"], b["status"], b["review"], b["output.extra"]) == (None, "completed", "approve", "[1]")
    assert (c["status"], c["review"], c["review_comment"]) == ("rejected", "reject", "Not ours")
    assert c["reviewed_by"] and isinstance(c["reviewed_at"], datetime)
    assert (d["status"], "date" in d["detail"]) == ("failed", True)
    assert [list(line.values()) for line in sheet("lines")] == [
        ["a.txt", "completed", 1, "=1+1", datetime(2026, 2, 1)],
        ["a.txt", "completed", 2, "2026-02-01", None],
        ["c.txt", "rejected", 1, "gold", None],
    ]
    assert "--columns" not in outcome.err
    plain = batch("--files", "in", "--out", "out.csv")
    assert '1 row was rejected, but out.csv says only "completed".' in " ".join(plain.err.split())
    again = batch("--files", "in", "--restart", "rejected", "--json")
    assert (by_key(again)["c.txt"], by_key(again, "reviews")["c.txt"]) == ("paused", [])


def test_columns_spreads_csv_and_json_lines(batch):
    put("in/a.txt", vendor={"name": "=A"}, lines=[{"item": "x"}])

    batch("--files", "in", "--out", "out.csv", "--columns")
    batch("--files", "in", "--out", "out.jsonl", "--columns")

    [row] = csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines())
    line = json.loads(Path("out.jsonl").read_text(encoding="utf-8"))
    assert list(row) == list(line)
    assert (row["output.vendor.name"], row["output.lines"], row["output.date"]) == (
        "'=A",
        '[{"item": "x"}]',
        "",
    )
    assert (line["output.vendor.name"], line["output.lines"], line["output.total"]) == (
        "=A",
        [{"item": "x"}],
        1,
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "change"),
    [
        ("invoices.graph.yaml", "edit: [invoice]", "message: Right?", 'node "check"'),
        ("reading.py", "json, os", "json", "reading.py"),
        ("helper.py", "\n", "\nimport os\n", "helper.py"),
    ],
)
def test_latest_does_not_hide_rows_from_an_older_graph(batch, file, old, new, change):
    put("in/a.txt")
    batch("--files", "in")
    Path(file).write_text(Path(file).read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    put("in/b.txt")

    told = batch("--files", "in", "--latest", "--out", "out.xlsx")

    assert f"From an older graph: row 1. Changed since: {change}." in told.out
    assert "--restart older" in told.out
    assert [change in (row["older_graph"] or "") for row in sheet()] == [True, False]
    assert by_key(batch("--files", "in", "--json"), "older") == {"a.txt": change, "b.txt": None}
    again = batch("--files", "in", "--restart", "older", "--json")
    assert (again.json["older"], "Restarting 1 row." in again.err) == (0, True)


def test_a_row_that_took_the_latest_graph_halfway_is_older_too(studio, folder):
    Path("rows.csv").write_text("mode\nfail\n", encoding="utf-8")
    studio("batch", "chain.graph.yaml", "rows.csv")
    graph = folder / "chain.graph.yaml"
    graph.write_text(graph.read_text(encoding="utf-8").replace("py:second", "py:first"), encoding="utf-8")

    [row] = studio("batch", "chain.graph.yaml", "rows.csv", "--latest", "--json").json["rows"]

    assert (row["status"], row["older"]) == ("completed", 'node "second"')


TYPED = """
from datetime import date
from uuid import uuid4
from pydantic import BaseModel, Field
from studio import END, START, StateGraph

class State(BaseModel):
    n: int = 0
    id: str = Field(default_factory=lambda: uuid4().hex)
    due: date | None = None

graph = StateGraph(State, typed=True)
graph.add_node("fill", lambda state: {"due": date(2026, 1, state.n)})
graph.add_edge(START, "fill")
graph.add_edge("fill", END)
"""


def test_a_typed_graph_gives_true_dates_and_its_random_defaults_age_no_row(folder):
    Path("dated.py").write_text(TYPED, encoding="utf-8")
    Path("rows.csv").write_text("n\n2\n", encoding="utf-8")

    ages = [
        real("batch", "dated.py:graph", "rows.csv", "--out", "out.xlsx", "--json").json["older"] for _ in "12"
    ]

    assert (ages, sheet()[0]["output.due"]) == ([0, 0], datetime(2026, 1, 2))


def test_what_restarted_rows_cost_still_counts(studio):
    Path("rows.csv").write_text("rounds\n1\n1\n", encoding="utf-8")

    def run(*options):
        return studio("batch", "paid.graph.yaml", "rows.csv", "--json", "--concurrency", 1, *options)

    price = run().json["cost"] / 2
    refused = run("--restart", "completed", "--budget", price)
    assert (refused.code, "No row was restarted" in refused.err) == (2, True)
    again = run("--restart", "failed", "--restart", "completed", "--budget", round(3 * price, 9))
    assert by_key(again) == {"1": "completed", "2": "unstarted"}
    assert "Leave --restart out" in again.err
    assert run().json["cost"] == pytest.approx(4 * price)
    last = run("--restart", "completed")
    assert list(by_key(last, "cost").values()) == pytest.approx([price, price])
    assert studio("cost", "rows/1 (replaced 2)", "--json").json["total"] == pytest.approx(price)
    assert studio("cost", "--json").json["total"] == pytest.approx(6 * price) == last.json["cost"]


def test_a_restart_that_is_cut_short_restarts_nothing(batch, studio, monkeypatch):
    put("in/a.txt", total=500)
    batch("--files", "in")
    whole = batch_rows.set_aside

    def cut_short(*arguments):
        whole(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(batch_rows, "set_aside", cut_short)

    assert batch("--files", "in", "--restart", "paused").code == 130
    assert [(each["thread_id"], each["status"]) for each in studio("threads", "--json").json] == [
        ("in/a.txt", "paused")
    ]


def test_a_running_row_is_not_restarted(studio, folder):
    Path("rows.csv").write_text("mode\nhang\n", encoding="utf-8")
    with started("batch", "chain.graph.yaml", "rows.csv") as process:
        until(lambda: "second" in calls())
        Path("rows.csv").write_text("mode\nplain\n", encoding="utf-8")

        outcome = studio("batch", "chain.graph.yaml", "rows.csv", "--restart", "changed", "--json")

        (folder / "go").touch()
        assert finished(process).code == 0
    assert (by_key(outcome), "Restarting 0 rows" in outcome.err) == ({"1": "changed"}, True)
    assert "A row that is running is not restarted" in outcome.err
