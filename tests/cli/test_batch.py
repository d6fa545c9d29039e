"""`batch`. How files of rows are read is tested with `studio.service.batch`."""

import csv
import json
from pathlib import Path

import pytest

from studio.runtime import bundle, plan_loader
from tests.cli.commands import calls


@pytest.fixture
def batch(studio):
    def command(graph, rows, *options):
        Path("rows.csv").write_text(rows, encoding="utf-8")
        return studio("batch", graph if ":" in graph else f"{graph}.graph.yaml", "rows.csv", *options)

    return command


def statuses(outcome):
    return [row["status"] for row in outcome.json["rows"]]


def written():
    with open("out.csv", encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_each_row_is_a_thread_and_the_results_carry_its_columns(batch, studio):
    outcome = batch("typed", "Ref,Text,Count\n007,one,2\n008,two,\n", "--out", "out.csv")

    assert outcome.code == 0
    assert written() == [
        ["Ref", "Text", "Count", "status", "output", "cost"],
        ["007", "one", "2", "completed", "one", "0"],
        ["008", "two", "", "completed", "two", "0"],
    ]
    assert [studio("show", f"rows/{n}", "--json").json["state"]["count"] for n in (1, 2)] == [2, 1]


def test_running_again_skips_completed_resumes_failed_and_leaves_paused_rows(batch, studio, folder):
    rows = "mode\nplain\nfail\npause\n"
    first = batch("chain", rows)
    assert first.code == 1
    assert "Row 2 (line 3) failed" in first.err
    assert "raise ValueError" in first.err

    (folder / "go").touch()
    second = batch("chain", rows, "--json")
    assert (second.code, statuses(second)) == (3, ["completed", "completed", "paused"])
    assert (calls().count("first"), calls().count("second")) == (3, 4)
    assert second.json["rows"][0]["output"] == "first second"

    studio("resume", "rows/3", "--choice", "approve")
    assert batch("chain", rows).code == 0


def test_running_again_passes_no_interrupt_and_undoes_no_rejection(batch, studio):
    batch("built.py:graph", "n\n1\n2\n")
    studio("resume", "rows/2", "--choice", "reject")

    again = batch("built.py:graph", "n\n1\n2\n", "--json")

    assert (again.code, statuses(again)) == (4, ["paused", "stopped"])


def test_a_changed_row_is_reported_and_not_run(batch):
    batch("typed", "text,note\none,a\ntwo,b\n")

    again = batch("typed", "text,note\none,other\nTWO,b\nthree,c\n", "--out", "out.csv")

    assert again.code == 2
    assert "Row 2 (line 3) changed" in again.err
    assert [row[2:4] for row in written()[1:]] == [
        ["completed", "one"],
        ["changed", ""],
        ["completed", "three"],
    ]


def test_with_a_key_rows_may_move(batch):
    batch("chain", "id,mode\na,plain\nb,other\n", "--key", "ID", "--name", "n")

    again = batch("chain", "id,mode\nc,plain\nb,other\na,plain\n", "--key", "id", "--name", "n", "--json")

    assert [row["thread_id"] for row in again.json["rows"]] == ["n/c", "n/b", "n/a"]
    assert (again.code, calls().count("first")) == (0, 3)


def test_a_bad_row_is_reported_by_number_and_the_rest_go_on(batch):
    outcome = batch("typed", "text,count\na,1\n\nb,many\n,3\nd,4\n", "--json")

    assert (outcome.code, statuses(outcome)) == (2, ["completed", "invalid", "invalid", "completed"])
    assert 'Row 2 (line 4) invalid: Column "count": "many" is not a number.' in outcome.err
    assert 'Row 3 (line 5) invalid: The input lacks "text"' in outcome.err


def test_another_graph_does_not_pass_off_these_results_as_its_own(batch):
    batch("typed", "text,mode\none,plain\n")

    outcome = batch("chain", "text,mode\none,plain\n")

    assert outcome.code == 2
    assert "was run with typed.graph.yaml" in outcome.err


def test_failed_rows_take_a_mended_graph_on_request(batch, folder):
    batch("chain", "mode\nfail\n")
    graph = folder / "chain.graph.yaml"
    graph.write_text(graph.read_text(encoding="utf-8").replace("py:second", "py:first"), encoding="utf-8")

    kept = batch("chain", "mode\nfail\n")

    assert kept.code == 1
    assert "--latest" in kept.err
    assert batch("chain", "mode\nfail\n", "--latest").code == 0


def test_the_budget_covers_all_rows_their_loops_and_later_runs(batch, studio):
    studio("run", "paid.graph.yaml", "--thread", "one call")
    price = studio("cost", "--json").json["total"]

    def spend(calls):
        options = ("--budget", round(calls * price, 9), "--concurrency", 1, "--json")
        outcome = batch("paid", "rounds\n2\n5\n1\n", *options)
        return outcome.code, statuses(outcome), round(outcome.json["cost"] / price)

    assert spend(4) == (4, ["completed", "stopped", "unstarted"], 4)
    assert spend(4) == (4, ["completed", "stopped", "unstarted"], 4)
    assert spend(7) == (4, ["completed", "completed", "unstarted"], 7)
    assert spend(100) == (0, ["completed"] * 3, 8)
    batch("paid", "rounds\n2\n5\n1\n", "--out", "out.csv")
    assert [float(row[-1]) / price for row in written()[1:]] == pytest.approx([2, 5, 1])


def test_the_results_keep_example_prices_out_of_the_cost_column(batch, folder):
    batch("paid", "rounds\n1\n", "--out", "results.csv")

    [row] = csv.DictReader((folder / "results.csv").read_text(encoding="utf-8").splitlines())

    assert (row["cost"], row["example_cost"]) == ("0", "0.002")


def test_rows_that_run_together_share_the_budget(batch, studio):
    studio("run", "paid.graph.yaml", "--thread", "one call")
    price = studio("cost", "--json").json["total"]

    outcome = batch("paid", "rounds\n" + "20\n" * 4, "--budget", 10 * price, "--concurrency", 4, "--json")

    assert statuses(outcome) == ["stopped"] * 4
    assert 10 <= round(outcome.json["cost"] / price) < 10 + 4


def test_a_graphs_own_budget_still_holds_for_each_row(batch, folder):
    with (folder / "paid.graph.yaml").open("a", encoding="utf-8") as graph:
        graph.write("budget: 0.000001\n")

    assert statuses(batch("paid", "rounds\n1\n2\n1\n", "--budget", 5, "--json")) == [
        "completed",
        "stopped",
        "completed",
    ]


def test_no_cell_of_the_results_can_act_as_a_formula(batch):
    cells = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "a;=1"]
    batch(
        "typed",
        "text,=title,status\n" + "".join(f'"{cell}","{cell}",-2.5\n' for cell in cells),
        "--out",
        "out.csv",
    )

    header, *rows = written()
    assert header == ["text", "'=title", "input_status", "status", "output", "cost"]
    for place in (0, 1, 4):
        assert [row[place] for row in rows] == [*(f"'{cell}" for cell in cells[:-1]), "a;'=1"]
    assert {row[2] for row in rows} == {"-2.5"}


def test_json_lines_go_in_and_come_out_with_their_types(studio, folder):
    (folder / "rows.jsonl").write_text('{"text": "=é", "ref": [1]}\n{oops\n', encoding="utf-8")

    studio("batch", "typed.graph.yaml", "rows.jsonl", "--out", "out.jsonl")

    assert list(map(json.loads, (folder / "out.jsonl").read_text(encoding="utf-8").splitlines())) == [
        {"text": "=é", "ref": [1], "status": "completed", "output": "=é", "cost": 0},
        {"text": None, "ref": None, "status": "invalid", "output": None, "cost": 0},
    ]


@pytest.mark.parametrize(
    "options",
    [
        "--out rows.csv",
        "--out .",
        "--out steps.py/out.csv",
        "--out a.xls",
        "--out steps.py",
        "--out other.graph.json",
        "--name a/b",
        "--budget x",
        "--key id",
    ],
)
def test_bad_options_are_refused_before_any_row_runs(batch, options):
    assert batch("chain", "mode\nplain\n", *options.split()).code == 2
    assert calls() == []


def test_the_graph_is_checked_planned_and_imported_once(batch, monkeypatch):
    monkeypatch.setenv("LOG_IMPORTS", "1")
    done = []
    for module, name in ((bundle, "validate"), (plan_loader, "plan_of")):
        work = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a, work=work, **k: done.append(work.__name__) or work(*a, **k)
        )

    assert batch("chain", "mode\n" + "plain\n" * 12).code == 0
    assert (done, calls().count("import"), calls().count("second")) == (["validate", "plan_of"], 1, 12)


def test_a_guessed_encoding_is_reported_and_can_be_corrected(studio):
    Path("rows.csv").write_bytes("text\nErdoğan\n".encode("cp1254"))

    guessed = studio("batch", "typed.graph.yaml", "rows.csv", "--json")
    named = studio("batch", "typed.graph.yaml", "rows.csv", "--json", "--name", "tr", "--encoding", "cp1254")

    assert 'read as Windows-1252, which gives "Erdoðan" on line 2' in guessed.err
    assert (named.json["rows"][0]["output"], named.err) == ("Erdoğan", "")
