"""Workbooks as rows and as results. What is written is read back with another library."""

import io
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from studio import Channel, InputError, StateGraph
from studio.engine.files import Files
from studio.service.batch.batch import Result
from studio.service.batch.results import render
from studio.service.batch.rows import Row, file_rows, read_rows
from studio.store.batch_reviews import Review
from studio.text import workbooks


def graph_of(**types):
    return StateGraph({name: Channel(type=kind) for name, kind in types.items()}).model


GRAPH = graph_of(item="string", price="number")
ITEMS = [["item", "price"], ["nuts", 2.5], ["bolts", 4]]
INPUTS = [{"item": "nuts", "price": 2.5}, {"item": "bolts", "price": 4}]


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(book, graph=GRAPH, **options):
    content = io.BytesIO()
    book.save(content)
    return read_rows(Path("rows.xlsx"), graph, content=content.getvalue(), **options)


def found(rows):
    return [row.problem or row.input for row in rows.rows]


def cell_as(kind, value, code, **settings):
    book = book_of([["v", "other"], [value, "x"]])
    book.active["A2"].number_format = code or book.active["A2"].number_format
    for name, setting in settings.items():
        setattr(book, name, setting)
    [row] = read(book, graph_of(v=kind)).rows
    return row.problem or row.input["v"], row.problem is None


@pytest.mark.parametrize(
    ("kind", "value", "code", "wanted"),
    [
        ("string", 1042, "", "1042"),
        ("string", 123456789012345, "", "123456789012345"),
        ("string", 0.1 + 0.2, "", "0.3"),
        ("string", 1.1, "0.00", "1.10"),
        ("string", 1.125, "0.00", "1.125"),
        ("string", 501, "00000", "00501"),
        ("string", 1234567, "00000", "1234567"),
        ("string", 12345678, r"000\-00\-0000", "012-34-5678"),
        ("string", 42, '"INV-"0000', "INV-0042"),
        ("string", 1234, "#,##0", "1234"),
        ("string", 0.125, "0%", "12.5%"),
        ("string", True, "", "TRUE"),
        ("string", date(2026, 2, 1), "dd/mm/yyyy", "2026-02-01"),
        ("string", datetime(2026, 2, 1, 8, 30, 1), "", "2026-02-01T08:30:01"),
        ("string", datetime(2026, 2, 1), "yyyy-mm-dd hh:mm", "2026-02-01T00:00:00"),
        ("string", time(8, 30), "", "08:30:00"),
        ("string", timedelta(hours=30, minutes=5), "", "30:05:00"),
        ("number", 0.125, "0%", 0.125),
        ("number", 1.234, "0.0", 1.234),
        ("number", 1e20, "", 10**20),
        ("number", " 1.234,5 ", "", 1234.5),
        ("integer", 501, "00000", 501),
        ("boolean", False, "", False),
        ("boolean", 1, "", True),
        ("any", 501, "00000", "00501"),
        ("any", 3, "", 3),
        ("any", "1.10", "", "1.10"),
    ],
)
def test_a_cell_is_read_as_its_channel_needs(kind, value, code, wanted):
    got, _ = cell_as(kind, value, code)

    assert (got, type(got)) == (wanted, type(wanted))


def test_dates_of_the_1904_system():
    assert cell_as("string", date(2026, 2, 1), "", epoch=datetime(1904, 1, 1)) == ("2026-02-01", True)


@pytest.mark.parametrize(
    ("kind", "value", "code", "cause"),
    [
        ("string", 4111111111111111, "", "may have lost digits"),
        ("integer", 4111111111111111, "", "may have lost digits"),
        ("string", 501, "[<=99999]00000;00000-0000", "Store the column as text"),
        ("string", "#N/A", "", "holds the error #N/A"),
        ("number", "=1+1", "", "formula has no result"),
        ("number", date(2026, 2, 1), "", '"2026-02-01" is not a number'),
        ("number", True, "", "is not a number"),
        ("number", "1.234", "", "could be 1.234 or 1234"),
        ("integer", 2.5, "0", "not a whole number"),
    ],
)
def test_a_doubtful_cell_makes_its_row_invalid(kind, value, code, cause):
    problem, is_valid = cell_as(kind, value, code)

    assert not is_valid and cause in problem


def test_a_formula_gives_its_stored_result_but_not_a_placeholder():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["item", "a", "b", "Everything"])
        sheet.write_row(0, 1, ["price", "note"])
        sheet.write_formula("B2", "=1+1", value=2)
        sheet.write_formula("C2", "=1/0", value="#DIV/0!")
        sheet.write_formula("B3", "=1+2")
        sheet.write_formula("B4", "=SUM(B2:B3)", value=5)

    rows = read_rows(Path("rows.xlsx"), GRAPH, content=content.getvalue())

    assert found(rows)[0] == {"item": "a", "price": 2} and "no result" in found(rows)[1]
    assert rows.warnings == ['Left out as a total: line 4 ("Everything").']


def test_titles_merged_cells_hidden_rows_and_notes():
    book = book_of(
        [
            ["Stock"],
            [],
            ["item", "Money", None, None],
            [None, "price", "tax", None],
            ["nuts", 2.5, 1, "x"],
            [None, 4],
            ["Tools"],
            ["saws", 1],
            ["All prices in euros"],
        ]
    )
    for cells in ("A1:C1", "A3:A4", "B3:C3", "A5:A6", "A7:C7", "A9:C9"):
        book.active.merge_cells(cells)
    book.active.row_dimensions[8].hidden = True

    rows = read(book)

    assert rows.columns == ["item", "price", "tax", "column 4"]
    assert [row.input.get("item") for row in rows.rows] == ["nuts", "nuts", None, "saws"]
    assert "like a heading" in rows.rows[2].problem
    assert [warning.partition(":")[2][:7] for warning in rows.warnings] == [" line 9", " line 8", " line 6"]


def test_of_several_sheets_only_a_clear_one_is_chosen():
    book = book_of([["Read me"], ["Exported today"]])
    for name, rows in (("Old", [ITEMS[0], ["old", 1]]), ("May", ITEMS)):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    with pytest.raises(InputError, match=r'several sheets: "Old", "May". Choose one with --sheet'):
        read(book)
    with pytest.raises(InputError, match=r'no sheet "Mai".*Did you mean "May"'):
        read(book, sheet="Mai")
    assert read(book, channels={}).sheet == "Old"

    book["Old"].sheet_state = "hidden"

    rows = read(book)
    assert found(rows) == INPUTS
    assert rows.warnings == ['Only the sheet "May" is read, and not "Sheet", "Old".']
    assert found(read(book, sheet="old")) == [{"item": "old", "price": 1}]


def test_a_workbook_that_cannot_be_read_says_why():
    content = io.BytesIO()
    book_of(ITEMS).save(content)
    locked = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    for data, cause in ((content.getvalue()[:-300], "damaged"), (locked, "password")):
        with pytest.raises(InputError, match=f"rows.xlsx is .*{cause}"):
            read_rows(Path("rows.xlsx"), GRAPH, content=data)
    with pytest.raises(InputError, match='two columns called "item"'):
        read(book_of([["item", "item"], ["a", "b"]]))
    with pytest.raises(InputError, match="is empty"):
        read(book_of([]))


def test_an_open_document_sheet_is_read_with_a_caution():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ITEMS)
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )

    read = read_rows(Path("rows.ods"), GRAPH, content=content.getvalue())

    assert found(read) == INPUTS and "Save it as .xlsx" in read.warnings[0]


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(
    ("below", "count", "warnings"),
    [
        ([["Total", 6.5]], 2, ["Left out as a total: line 4"]),
        ([[], ["Summe:", 6.5], ["Source: the shop", ""]], 2, ["Left out as a total", "Left out as a note"]),
        ([["Total", 7]], 3, ["Read as a row, but may be a total: line 4"]),
        ([["Total Energies", 6.5]], 3, []),
        ([[], ["* without tax", ""]], 2, ["Left out as a note below the rows: line 5"]),
        ([[], ["washers", ""]], 3, ["Read as a row, but may be a note: line 5"]),
        ([["washers", ""]], 3, []),
    ],
)
def test_what_stands_below_the_rows_is_left_out_only_beyond_doubt(as_workbook, below, count, warnings):
    text = "".join(",".join(map(str, row)) + "\n" for row in ITEMS + below)

    rows = (
        read(book_of(ITEMS + below))
        if as_workbook
        else read_rows(Path("r.csv"), GRAPH, content=text.encode())
    )

    assert (found(rows)[:2], len(rows.rows)) == (INPUTS, count)
    assert all(told.startswith(start) for told, start in zip(rows.warnings, warnings, strict=True))


def test_a_person_matches_columns_to_channels():
    book = book_of([["Article", "item", "price"], ["nuts", "other", 2]])

    rows = read(book, channels={"Article": "item", "price": None})
    none = read(book, channels={"item": None, "price": None})

    assert (rows.channels, found(rows), rows.problem) == ({"Article": "item"}, [{"item": "nuts"}], None)
    assert "No column" in none.problem and found(none) == [none.problem]


def test_an_uploaded_table_names_only_the_files_that_came_with_it(tmp_path):
    (tmp_path / "secret.txt").write_text("secret", encoding="utf-8")
    graph, given = graph_of(scan="file"), Files().save(b"a", "a.txt")
    text = f"scan\nscans/a.txt\n{tmp_path / 'secret.txt'}\nsecret.txt\n"

    good, *bad = found(read_rows(tmp_path / "rows.csv", graph, content=text.encode(), files=[given]))

    assert good == {"scan": given}
    assert ["not among the files" in problem for problem in bad] == [True, True]
    assert [row.key for row in file_rows([given, Files().save(b"b", "a.txt")], graph).rows] == [
        "a.txt",
        "a.txt 2",
    ]


def written(*outputs, schema=None, **more):
    results = [
        Result(Row(n, 0, {}, str(n)), f"b/{n}", "completed", output=output, schema=schema, **more)
        for n, output in enumerate(outputs, 1)
    ]
    return render(".xlsx", [], results)


def column(content, title, sheet="Results"):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    titles, *rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
    return [row[titles.index(title)] for row in rows]


def test_text_stays_text():
    texts = [
        "=1+1",
        "{=1}",
        "https://a.b",
        "007",
        "1e5",
        "2026-01-01",
        "TRUE",
        " a\n",
        "\0\x1b\r",
        "_x000A_",
        "<r>&</r>",
    ]

    content = written(*texts, "\ud800")

    assert column(content, "output") == [*texts, "\\ud800"]
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["C"]} == {("s", None)}
    assert (sheet.freeze_panes, sheet["A1"].font.bold) == ("A2", True)


def test_what_excel_cannot_hold_is_kept_as_text(monkeypatch):
    long = "😀" * 17_000 + "end"
    assert column(written(10**15 - 1, 10**15 + 1), "output") == [10**15 - 1, "1000000000000001"]
    days = written("1899-12-31", "1900-02-28", "1900-03-01", schema={"format": "date"})
    assert column(days, "output") == ["1899-12-31", "1900-02-28", date(1900, 3, 1)]
    moments = written(
        "2026-01-01T10:00:00+02:00", "2026-01-01T10:00:00.000001", schema={"format": "date-time"}
    )
    assert column(moments, "output") == [datetime(2026, 1, 1, 8), "2026-01-01T10:00:00.000001"]

    content = written(long)
    assert column(content, "output")[0].startswith("[Too long for a cell")
    assert ("".join(column(content, "text", "Long text")), column(content, "cell", "Long text")[0]) == (
        long,
        "C2",
    )

    monkeypatch.setattr(workbooks, "MOST_ROWS", 3)
    assert column(written(1, 2, 3), "output", "Results 2") == [3]


def test_fields_follow_references_and_no_value_is_lost_to_a_clash():
    line = {
        "properties": {"on": {"anyOf": [{"format": "date"}, {"type": "null"}]}, "next": {"$ref": "#/$defs/L"}}
    }
    schema = {"$defs": {"L": line}, "properties": {"a/b": {"items": {"$ref": "#/$defs/L"}}}}
    first = {"a/b": [{"on": "2026-01-02", "status": "paid", "parts": [{"n": 1}]}], "x": {"y": 1}, "x.y": 2}

    content = written(first, {"x": "text"}, schema=schema)

    assert [column(content, f"output.{key}") for key in ("x", "x.y", "x.y 2")] == [
        ["", "text"],
        [1, ""],
        [2, ""],
    ]
    assert [column(content, key, "a_b") for key in ("on", "status 2")] == [[date(2026, 1, 2)], ["paid"]]
    assert [column(content, key, "parts") for key in ("row", "#", "# 2", "n")] == [["1"], [1], [1], [1]]


@pytest.mark.parametrize(
    ("answers", "status", "review"),
    [
        ([("", "look", "reject"), ("", "look", "approve")], "completed", "approve"),
        ([("", "a", "approve"), ("", "b", "Decline")], "rejected", "a: approve; b: Decline"),
        (
            [("m[0]", "m[0]/a", "reject"), ("m[1]", "m[1]/a", "approve")],
            "rejected",
            "m[0]/a: reject; m[1]/a: approve",
        ),
    ],
)
def test_a_row_with_several_reviews(answers, status, review):
    content = written(1, reviews=[Review(*answer, "ada", at, None) for at, answer in enumerate(answers)])

    assert (column(content, "status"), column(content, "review")) == ([status], [review])
    assert column(content, "review", "Reviews") == [answer[2] for answer in answers]


def test_the_inputs_columns_keep_their_types():
    rows = read(book_of([["item", "when", "n", "code"], ["a", date(2026, 1, 2), 1.5, "007"]]))

    content = render(".xlsx", rows.columns, [Result(rows.rows[0], None, "unstarted")])

    assert [column(content, title)[0] for title in rows.columns] == ["a", date(2026, 1, 2), 1.5, "007"]
