"""Edits of eval files and their rows change only what they must."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from studio.errors import Conflict, InputError, NotFound
from studio.service.evals.files.editing import Editor, create_eval, set_expected
from studio.service.evals.files.model import Case
from studio.service.evals.files.reading import open_source, read_eval
from studio.service.workspace.documents import Documents
from studio.service.workspace.project import Project
from studio.text.files import EDITING
from tests.service.evals.files.eval_files import write, write_project

FILE = Path("g.eval.yaml")
HEAD = "# About\ngraph: g.graph.yaml  # it\nchecks: {label: output.label == expected}\n"
INLINE = (
    HEAD
    + "cases:\n  # The first\n  - name: a\n    input: {ticket: 'A'}\n    expected: bug  # sure\n\n# End\n"
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project()


def add_case(path, case, seen=None):
    with EDITING:
        editor = Editor(open_source(path, None), None, seen)
        return editor.twin_of(case) or editor.add(case)


def with_rows(name, content):
    write(FILE, f"{HEAD}cases: {name}  # rows\n")
    return write(name, content)


def expect(name, value):
    set_expected(FILE, name, value, seen=read_eval(FILE).seen)
    assert {case.name: case.expected for case in read_eval(FILE).cases}[name] == value


def test_inline_cases_keep_comments_and_line_ends():
    write(FILE, INLINE.replace("\n", "\r\n").encode())
    for _ in range(2):
        assert add_case(FILE, Case("", {"ticket": "no: yes"}, "007")).name == "no: yes"
    expect("a", "billing")
    added = '  - {name: "no: yes", input: {ticket: "no: yes"}, expected: "007"}\n'
    wanted = INLINE.replace("bug  # sure\n", f"billing  # sure\n{added}")
    assert FILE.read_bytes() == wanted.replace("\n", "\r\n").encode()


def test_an_edit_is_refused_if_the_file_or_its_rows_have_changed():
    rows = with_rows("rows.csv", "ticket,expected\na,b\n")
    for file in (FILE, rows):
        seen = read_eval(FILE).seen
        file.write_bytes(file.read_bytes() + b"\n")
        with pytest.raises(Conflict):
            set_expected(FILE, "a", "c", seen=seen)
    with pytest.raises(NotFound):
        expect("z", "c")
    with pytest.raises(InputError, match='"tiket" is not a channel'):
        add_case(FILE, Case("", {"tiket": "x"}, "c"))
    assert rows.read_text() == "ticket,expected\na,b\n\n"


def test_a_csv_file_keeps_its_dialect():
    before = '\ufeffTickets\r\nID;Ticket;;Expected;Note\r\n1;"two\nlines";;bug;é\r\n"2";"b";"";"bug";""'
    rows = with_rows("rows.csv", before.encode())
    text = FILE.read_text()
    assert add_case(FILE, Case("", {"ticket": "c;d"}, "404")).name == "c;d"
    expect("1", "a;b")
    expect("2", "x")
    after = before.replace(";bug;", ';"a;b";').replace('"bug"', '"x"') + '\r\n"c;d";"c;d";;404;\r\n'
    assert (rows.read_bytes().decode(), FILE.read_text()) == (after, text)


def test_json_lines_hold_any_case():
    rows = with_rows("rows.jsonl", '{"ticket":"a","expected":"x"}\n\n{"ticket":"b"}\n')
    add_case(FILE, Case("", {"ticket": "c", "urgency": 2}, "y", {"review": "approve"}))
    expect("b", "z")
    assert rows.read_text().splitlines() == [
        '{"ticket":"a","expected":"x"}',
        "",
        '{"ticket": "b", "expected": "z"}',
        '{"ticket": "c", "urgency": 2, "expected": "y", "answers": {"review": "approve"}}',
    ]


@pytest.mark.parametrize(
    "case",
    [
        Case("", {"ticket": "b", "urgency": 2}, "x"),
        Case("", {"ticket": "b"}, "x", {"review": "approve"}),
        Case("", {"ticket": "=1+1"}, "x"),
        Case("", {"ticket": "b\r\nc"}, "x"),
        Case("named", {"ticket": "b"}, "x"),
    ],
)
def test_what_the_rows_cannot_hold_goes_in_the_eval_file(case):
    rows = with_rows("rows.csv", "ticket,expected\na,b\n")
    add_case(FILE, case)
    old, new = read_eval(FILE).cases
    assert (old.name, new.input, new.answers, new.expected) == ("a", case.input, case.answers, "x")
    assert rows.read_text() == "ticket,expected\na,b\n"
    assert "cases:  # rows\n  - rows.csv\n  - " in FILE.read_text()


@pytest.mark.parametrize("content", ["ticket,expected\né,b\n".encode("utf-16"), "ticket\né\n".encode()])
def test_a_row_that_cannot_be_changed_is_amended(content):
    rows = with_rows("rows.csv", content)
    expect("é", "x")
    expect("é", "y")
    assert rows.read_bytes() == content
    assert FILE.read_text(encoding="utf-8").endswith("  - rows.csv\n  - {row: é, expected: y}\n")


def test_cases_that_are_added_at_once_are_all_kept():
    assert [create_eval("g.graph.yaml").name for _ in range(2)] == ["g.eval.yaml", "g_2.eval.yaml"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: add_case(FILE, Case("", {"ticket": f"t{n % 4}"}, {})), range(8)))
    assert sorted(case.name for case in read_eval(FILE).cases) == ["t0", "t1", "t2", "t3"]


def test_eval_files_follow_a_renamed_graph(tmp_path):
    write(FILE, INLINE)
    deep = write("deep/d.eval.yaml", "graph: ../g.graph.yaml\n")
    others = {write("deep/o.eval.yaml", "graph: g.graph.yaml\n"), write("bad.eval.yaml", "graph: [")}
    before = {file: file.read_text() for file in others}

    async def rename():
        documents = Documents(Project(tmp_path))
        await documents.rename("g.graph.yaml", "Triage")
        await documents.close()

    asyncio.run(rename())
    assert FILE.read_text() == INLINE.replace("g.graph", "triage.graph")
    assert deep.read_text() == "graph: ../triage.graph.yaml\n"
    assert {file: file.read_text() for file in others} == before
