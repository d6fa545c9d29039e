"""Reading and checking eval files."""

import json
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest

from studio.cli.main import execute
from studio.errors import GraphError, NotFound
from studio.graph.fence import Fence
from studio.graph.files.graph_file import read_graph
from studio.graph.files.json_schema import eval_schema
from studio.graph.files.yaml_reader import parse_yaml
from studio.service.evals.files.finding import eval_files, evals_of
from studio.service.evals.files.model import CaseAnswer, FunctionCheck, JudgeCheck
from studio.service.evals.files.reading import problems_of, read_eval
from tests.service.evals.files.eval_files import GRAPH, write, write_project

FULL = """\
graph: g.graph.yaml
cases:
  - rows.csv
  - name: scanned
    input: {ticket: Hello, scan: scans/a.txt, extra: [{$file: scans/a.txt, media_type: text/csv}]}
    answers: {review: [reject, {choice: approve, comment: Fine}], inner/sign: approve}
    expected: bug
  - {row: second, expected: other}
checks:
  label: output.label == expected
  polite: {judge: reviewer, rubric: It is polite.}
  overlap: {call: "checks.py:overlap"}
min: {label: 0.9}
agents: {reviewer: {model: scripted}}
variants:
  small: {agents: {clerk: {model: "ollama:qwen3", instructions: null}, helper: {model: "ollama:x"}}}
  terse: {nodes: {sort: {prompt: "{{ ticket }}!"}}}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project()


def read(rest, rows=None):
    if rows is not None:
        write("rows.csv", rows)
    return read_eval(write("g.eval.yaml", "graph: g.graph.yaml\n" + dedent(rest)))


def test_a_parameter_that_nothing_fills_is_found_before_any_case_is_paid_for():
    write("mine.py", "def f(outputs, ctx, *, expected, wanted, limit=1): ...\n")
    with pytest.raises(GraphError) as raised:
        read('cases: [{input: {ticket: Hi}}]\nchecks: {mine: {call: "mine.py:f"}}')
    first, second = raised.value.problems
    assert first.line == 3 and '"outputs" of mine.py:f. Did you mean "output"?' in first.message
    assert '"wanted"' in second.message


def test_a_whole_file():
    found = read_eval(write("g.eval.yaml", FULL))
    assert [(case.name, case.expected, case.line) for case in found.cases] == [
        ("first", "billing", 2),
        ("second", "other", 3),
        ("scanned", "bug", 4),
    ]
    assert list(found.checks.values()) == [
        "output.label == expected",
        JudgeCheck("reviewer", "It is polite."),
        FunctionCheck("checks.py:overlap"),
    ]
    assert (found.minimums, found.name, found.recordings_path.name) == ({"label": 0.9}, "g", "g.eval.jsonl")
    case = found.cases[-1]
    assert (case.input["scan"]["size"], case.input["extra"][0]["media_type"]) == (5, "text/csv")
    assert [path.name for path, _ in case.unstored] == ["a.txt", "a.txt"]
    assert [case.answer_for("review", number) for number in (1, 2, 3)] == [
        CaseAnswer("reject"),
        CaseAnswer("approve", comment="Fine"),
        None,
    ]
    assert (case.answer_for("sign", 9, ["inner"]), case.answer_for("sign", 1)) == (
        CaseAnswer("approve"),
        None,
    )
    assert problems_of("g.eval.yaml") == []
    jsonschema.validate(parse_yaml(FULL).value, eval_schema())
    assert not jsonschema.Draft202012Validator(eval_schema()).is_valid(
        {"graph": "g", "cases": [{"inptu": 1}]}
    )


def test_variants_are_merged_over_the_graph_and_its_subgraphs():
    found = read_eval(write("g.eval.yaml", FULL))
    outer, inner = found.bundle("small").graphs
    assert (outer.agents["clerk"].model, outer.agents["clerk"].instructions) == ("ollama:qwen3", None)
    assert outer.agents["clerk"].replies == found.graph.agents["clerk"].replies != []
    assert inner.agents["helper"].model == "ollama:x"
    terse = found.bundle("terse").graphs[0]
    assert (terse.nodes["sort"].prompt, terse.nodes["sort"].agent) == ("{{ ticket }}!", "clerk")
    assert list(terse.nodes) == list(found.graph.nodes)
    assert found.graph.agents["clerk"].model == "scripted"
    with pytest.raises(NotFound, match='Did you mean "small"'):
        found.bundle("smal")


FAULTS = [
    ("min:", "mins:", 13, 'Did you mean "min"?'),
    ("g.graph.yaml", "gg.graph.yaml", 1, 'Did you mean "g.graph.yaml"?'),
    ("g.graph.yaml", "g.eval.yaml", 1, "is not a graph"),
    ("- rows.csv", "- row.csv", 3, 'Did you mean "rows.csv"?'),
    ("name: scanned", "name: first", 4, "the case at line 2 of rows.csv too"),
    ("expected: bug", "expect: bug", 7, 'Did you mean "expected"?'),
    ("expected: bug", "ticket: bug", 7, 'Put it under "input"'),
    ("expected: bug", "expected: 404", 4, 'warning: Case "scanned": "expected" has the type integer'),
    ("ticket: Hello", "tiket: Hello", 4, 'Did you mean "ticket"?'),
    ("ticket: Hello", "ticket: [1]", 4, "string"),
    ("scan: scans/a.txt", "scan: scans/b.txt", 4, "b.txt"),
    ("{review:", "{reviw:", 6, 'Did you mean "review"?'),
    ("inner/sign", "outer/sign", 6, "not a node"),
    ("[reject,", "[rejekt,", 6, 'Did you mean "reject"?'),
    ("comment: Fine", "updats: {}", 6, 'Did you mean "updates"?'),
    ("row: second", "row: secnd", 8, 'Did you mean "second"?'),
    ("output.label ==", "output.label =", 10, "not a valid expression"),
    ("output.label", "outptu.label", 10, 'Did you mean "output"?'),
    ("output.label", "ticket", 10, "write state.ticket"),
    ("output.label", "state.tiket", 10, 'Did you mean "ticket"?'),
    ("output.label", "output.lable", 10, 'Did you mean "label"?'),
    ("judge: reviewer", "judge: reviwer", 11, 'Did you mean "reviewer"?'),
    ("It is polite.", "It is polite, and short.", 11, "Put the rubric in quotes"),
    (", rubric: It is polite.", "", 11, 'needs text for "rubric"'),
    ("checks.py:overlap", "checks.py:overlab", 12, 'Did you mean "overlap"?'),
    ("{label: 0.9}", "{lable: 0.9}", 13, 'Did you mean "label"?'),
    ("0.9", "90", 13, "from 0 to 1"),
    ("{model: scripted}", "{modle: scripted}", 14, 'Did you mean "model"?'),
    ("{clerk:", "{clerck:", 16, 'Did you mean "clerk"?'),
    ('"ollama:x"', "x", 16, "needs a provider"),
    ("{sort:", "{srot:", 17, 'Did you mean "sort"?'),
    ("{{ ticket }}!", "{{ tiket }}", 17, 'Did you mean "ticket"?'),
    ("{prompt:", "{promt:", 17, 'Did you mean "prompt"?'),
    ("ticket: Hello", "ticket: Hello, you", 4, "text that has a comma in quotes"),
    (" == expected", "", 10, "which is no score"),
    ("output.label == expected", '"bug" in output.label', 10, "Put all of it in other quotes"),
    ('{call: "checks.py:overlap"}', "checks.py:overlap", 12, "For a function, write {call:"),
    ("It is polite.", '"It says {{ expected }}"', 11, "not a template"),
    ("agents: {reviewer:", "agents: {clerk: {model: scripted}, reviewer:", 14, "write a variant"),
    ("terse: {nodes:", "terse: {model: x, nodes:", 17, 'belongs under "agents"'),
    ("min: {label: 0.9}", "min: {label: 0.9", 14, "not valid YAML"),
]


@pytest.mark.parametrize(("old", "new", "line", "cause"), FAULTS)
def test_check_gives_the_line_and_the_cause(old, new, line, cause, capfd):
    assert old in FULL
    code = execute(["check", str(write("g.eval.yaml", FULL.replace(old, new)))])
    said = capfd.readouterr().out
    assert any(f"g.eval.yaml:{line}: " in each and cause in each for each in said.splitlines()), said
    assert code == (2 if "error" in said.splitlines()[-1] else 0)


def test_no_value_in_the_wrong_place_gives_a_traceback():
    data = parse_yaml(FULL).value

    def spoilt(part, odd):
        yield odd
        for key in part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
            for inner in spoilt(part[key], odd):
                yield (
                    {**part, key: inner} if isinstance(part, dict) else [*part[:key], inner, *part[key + 1 :]]
                )

    for odd in (None, 3, "", [[]], {"a": {}}):
        for each in spoilt(data, odd):
            try:
                problems = problems_of(write("g.eval.yaml", json.dumps(each)))
            except GraphError as error:
                problems = error.problems
            assert all(problem.file for problem in problems)


def test_check_of_a_folder_covers_rows_and_recordings(capfd):
    write("g.eval.yaml", "graph: g.graph.yaml\ncases: rows.csv\nchecks: {n: output.count == expected}")
    write("rows.csv", "ticket,urgncy,expected\na,1,2\nb,1,many\n")
    write("g.eval.jsonl", "<<<<<<< ours\n")
    assert execute(["check", "."]) == 2
    said = capfd.readouterr().out
    for part in ('rows.csv:3: Case "b"', 'Did you mean "urgency"?', "g.eval.jsonl:1: ", "g.graph.yaml: ok"):
        assert part in said
    assert [bool(case.problem) for case in read_eval("g.eval.yaml").cases] == [False, True]


@pytest.mark.parametrize(
    ("check", "cells", "values"),
    [
        ("output.count == expected", ["3", "1,5", ""], [3, 1.5, None]),
        ("output.label == expected", ["404", "true", "bug "], ["404", "true", "bug"]),
        ("expected == output['urgent']", ["TRUE", "no"], [True, False]),
        ("expected in state.ticket", ["12"], ["12"]),
        ("output.label.lower() == expected.lower()", ["1"], ["1"]),
        ("abs(state.extra - expected) < 1", ["2,5"], [2.5]),
        ("output.label == expected.label", ['"{""label"": ""a""}"'], [{"label": "a"}]),
        ("state.extra == expected", ["3", "007", "TRUE", "[1]", '"""4"""'], [3, "007", True, [1], "4"]),
    ],
)
def test_a_cell_takes_the_type_of_what_it_is_compared_with(check, cells, values):
    rows = "Ticket;Expected\n" + "".join(f"t{n};{cell}\n" for n, cell in enumerate(cells))
    found = read(f"cases: rows.csv\nchecks:\n  it: {check}", rows)
    assert repr([case.expected for case in found.cases]) == repr(values)


def test_json_lines_and_workbooks():
    import xlsxwriter

    rows = [
        {"id": 7, "ticket": "a", "expected": "3", "answers": {"review": "approve"}},
        {"id": 8, "input": {"ticket": "b", "scan": "scans/a.txt"}, "expected": 3},
    ]
    write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    with xlsxwriter.Workbook("rows.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["ticket", "expected"])
        sheet.write_row(1, 0, ["c", 4])
    first, second, third = read("cases: [rows.jsonl, rows.xlsx]\nchecks: {n: output.count == expected}").cases
    assert (first.name, first.input, first.expected) == ("7", {"ticket": "a"}, "3")
    assert first.answer_for("review", 1) == CaseAnswer("approve")
    assert (second.input["scan"]["name"], second.expected, third.name, third.expected) == ("a.txt", 3, "c", 4)


def test_names_are_unique_and_do_not_depend_on_other_cases():
    long = "The same long beginning, which goes on for more than a name can hold: "
    tickets = ["Short one", f'"{long}a"', f'"{long}b"', '"two\nlines"', "two lines"]

    def names(order):
        cases = read("cases: rows.csv", "ticket,expected\n" + "".join(f"{it},{{}}\n" for it in order)).cases
        return {case.input["ticket"]: case.name for case in cases}

    every = names(tickets)
    assert every == names(tickets[::-1]) and names(tickets[2:4]).items() <= every.items()
    assert len(set(every.values())) == 5 and every["Short one"] == "Short one"
    assert all(name.isprintable() and len(name) <= 60 for name in every.values())
    twins = read("cases: [{input: {ticket: a}, expected: 1}, {input: {ticket: a}, expected: 2}]").cases
    assert [case.name for case in twins] == ["a", "a (2)"]


def test_with_no_checks_the_output_must_be_the_expected():
    found = read("cases: rows.csv", "ticket,expected\na,{}\n")
    assert (found.checks, found.minimums) == ({"expected": "output == expected"}, {"expected": 1})
    with pytest.raises(GraphError, match="Nothing would be checked"):
        read("cases: rows.csv", "ticket\na\n")
    with pytest.raises(GraphError, match="no cases"):
        read("checks: {a: output == 1}")


def test_a_fence_holds_for_the_graph_the_rows_and_their_files(tmp_path):
    inside = tmp_path.resolve() / "inside"
    write(
        "inside/g.graph.yaml",
        "state: {scan: {type: file}}\nnodes: {a: {kind: set}}\nedges: [{from: START, to: a}]",
    )
    write("inside/rows.csv", "scan,expected\n../scans/a.txt,{}\n")

    def fenced(text):
        return read_eval(write("inside/g.eval.yaml", text), fence=Fence(inside))

    for text in ("graph: ../g.graph.yaml\ncases: rows.csv", "graph: g.graph.yaml\ncases: ../rows.csv"):
        with pytest.raises(GraphError, match="outside the project"):
            fenced(text)
    cases = fenced("graph: g.graph.yaml\ncases: [rows.csv, {input: {scan: ../scans/a.txt}}]").cases
    assert ["outside the project" in case.problem for case in cases] == [True, True]


def test_a_graph_built_in_python_is_not_built_behind_a_fence(tmp_path):
    write(
        "built.py",
        """
        from pathlib import Path
        from studio import StateGraph
        Path("ran").touch()
        graph = StateGraph()
        graph.add_node("a", lambda state: {"b": 1})
        graph.add_edge("START", "a")
        """,
    )
    text = "graph: built.py:graph\ncases: [{expected: {b: 1}}]\nvariants: {few: {max_iterations: 2}}"
    with pytest.raises(GraphError, match="runs its file"):
        read_eval(write("p.eval.yaml", text), fence=Fence(tmp_path.resolve()))
    assert not Path("ran").exists()
    found = read_eval("p.eval.yaml")
    assert (found.source(tmp_path), found.bundle("few").graphs[0].max_iterations) == ("built.py:graph", 2)


def test_finding_eval_files(tmp_path):
    write("deep/b.eval.yml", "graph: ../g.graph.yaml")
    write("a.eval.yaml", "graph: [")
    write(".hidden/c.eval.yaml", "graph: ../g.graph.yaml")
    assert [file.name for file in eval_files(tmp_path)] == ["a.eval.yaml", "b.eval.yml"]
    assert [file.name for file in evals_of(tmp_path, "g.graph.yaml")] == ["b.eval.yml"]
    with pytest.raises(GraphError, match="This is an eval file"):
        read_graph(write("a.eval.yaml", GRAPH))
