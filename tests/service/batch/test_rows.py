"""Files of rows as people and spreadsheets really save them."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio import Channel, InputError, StateGraph
from studio.service.batch.rows import read_rows

GRAPH = StateGraph(
    {
        "item": Channel(type="string", required=True),
        "unit_price": Channel(type="number"),
        "count": Channel(type="integer"),
        "gift": Channel(type="boolean"),
    }
).model
OPEN = StateGraph().model
PLAIN = 'item,unit_price,gift\nCafé crème,2.5,true\n"Bolts, small",1234.75,false\n'
INPUTS = [
    {"item": "Café crème", "unit_price": 2.5, "gift": True},
    {"item": "Bolts, small", "unit_price": 1234.75, "gift": False},
]
GERMAN = "Item;Unit Price;GIFT\nCafé crème;2,5;WAHR\nBolts, small;1.234,75 €;FALSCH\n"
JSON_LINES = (
    '{"item": "Café crème", "unit_price": 2.5, "gift": true, "count": null}\n\n'
    '{"Item": "Bolts, small", "unitPrice": "1234.75", "gift": false}'
)


@pytest.fixture
def read(tmp_path):
    def reading(content, graph=GRAPH, name="rows.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rows(tmp_path / name, graph, **options)

    return reading


def found(rows):
    return [row.problem or row.input for row in rows.rows]


SAVED_AS = {
    "plain": PLAIN,
    **{codec: PLAIN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": GERMAN.encode("cp1252"),
    "tabs": GERMAN.replace(";", "\t").encode("utf-16"),
    "declared separator": f"sep=;\n{GERMAN}",
    "title": f"Items, as of May\nitem\n\n{PLAIN}",
    "padded title": f"Item;;\n;;\n{GERMAN};;\n;;\n",
    "empty rows": PLAIN.replace("\n", "\n\n , ,\n"),
    "empty columns": "".join(f",{line},\n" for line in PLAIN.splitlines()),
    "spaces": ' Item , unit-price, gift\nCafé crème, 2.5, TRUE\n"Bolts, small", "$1,234.75", no',
    "two files joined": PLAIN.replace('"Bolts', 'item,unit_price,gift\n"Bolts'),
    "padded with NUL": PLAIN.replace("crème", "crème\0\0"),
    "fenced": f"```csv\n{PLAIN}```\n",
    "json lines": JSON_LINES.encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_rows_under_the_same_keys(read, form):
    rows = read(SAVED_AS[form])

    assert found(rows) == INPUTS
    assert [row.key for row in rows.rows] == ["1", "2"]


@pytest.mark.parametrize("lines", [" ", "\n"])
def test_a_json_list_is_rows_too(read, lines):
    assert found(read(f'[{lines}{{"item": "a"}},{lines}{{"item": "b\u2028c"}}]', name="rows.json")) == [
        {"item": "a"},
        {"item": "b\u2028c"},
    ]


def test_a_lone_column_may_hold_commas_and_line_breaks(read):
    rows = read('Shopping\nitem\nnuts, bolts; more\n"two\nlines"\nlast\n')

    assert [row.input["item"] for row in rows.rows] == ["nuts, bolts; more", "two\nlines", "last"]
    assert [row.line for row in rows.rows] == [3, 4, 6]


@pytest.mark.parametrize(
    ("content", "inputs"),
    [
        (
            "A title\nname;age\nAda, Countess;36\n007;\n",
            [{"name": "Ada, Countess", "age": 36}, {"name": "007"}],
        ),
        ("topic\ntides, briefly\nmoons, too\n", [{"topic": "tides, briefly"}, {"topic": "moons, too"}]),
    ],
)
def test_with_open_state_the_shape_of_the_file_shows_its_header(read, content, inputs):
    assert found(read(content, OPEN)) == inputs


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "2.5"], {}, [1234, 2.5]),
        (["1.234", "1.000.000"], {}, [1234, 1_000_000]),
        (["0,125", "1 234,5", "(7)", "−3", "4-", "1,5E+03"], {}, [0.125, 1234.5, -7, -3, -4, 1500]),
        (["1,234"], {"decimal": "comma"}, [1.234]),
        (["1,234"], {"decimal": "point"}, [1234]),
    ],
)
def test_a_column_shows_its_own_decimal_mark(read, cells, options, numbers):
    rows = read("item;unit_price\n" + "".join(f"x;{cell}\n" for cell in cells), **options)

    assert [row.input["unit_price"] for row in rows.rows] == numbers


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("x;1.234;", '"1.234" could be 1.234 or 1234. Add --decimal'),
        ("x;12%;", "as 12 or as 0.12"),
        ("x;1,2,3;", "not a number"),
        ("x;#DIV/0!;", "not a number"),
        ("x;;2,5", 'Column "count": "2,5" is not a whole number'),
        ("x;1;2;3", "4 cells, and the header has 3"),
        ('"x;1;2', "not closed"),
        (";1;2", 'lacks "item"'),
    ],
)
def test_a_bad_row_names_its_cause_and_spares_its_neighbours(read, line, cause):
    before, bad, after = found(read(f'item;unit_price;count\na;;\n{line}\n"b";;\n'))

    assert cause in bad
    assert (before, after) == ({"item": "a"}, {"item": "b"})


def test_a_code_that_looks_like_a_huge_number_spoils_only_its_own_row(read):
    bad, good = found(read("item,count\na,12e4567\nb,2\n"))

    assert (bad, good) == ('Column "count": "12e4567" is not a number.', {"item": "b", "count": 2})


def test_keys_are_there_and_differ(read):
    rows = read("Ref,item\n a ,x\n,y\na,z\n", key="ref").rows

    assert (rows[0].key, rows[0].problem) == ("a", None)
    assert "is empty" in rows[1].problem
    assert "that of row 1" in rows[2].problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("item,count\n\n", "no rows below its header"),
        ("name,count\na,1\n", 'no column "item", which the graph requires. Its columns are: name, count'),
        ("item,item\na,b\n", 'two columns called "item"'),
        ("item,Item\na,b\n", 'both "item" and "Item"'),
        (b"PK\x03\x04....", "workbook"),
        (bytes(range(1, 9)) + b"\0", "not a text file"),
        ("item\nCafé\n".encode() + "Müsli\n".encode("cp1252"), "rows.csv:3"),
    ],
)
def test_a_fault_of_the_whole_file_names_its_cause(read, content, cause):
    with pytest.raises(InputError) as raised:
        read(content)

    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("content", "quote"),
    [
        ("item\nПривет\n".encode("cp1251"), '"Ïðèâåò" on line 2'),
        ("item\nCafé\n".encode("mac_roman"), '"CafŽ" on line 2'),
    ],
)
def test_a_wrong_guess_at_the_encoding_shows_in_its_note(read, content, quote):
    note = read(content).encoding_note

    assert quote in note and "--encoding" in note


def test_how_the_file_was_understood_is_said(read):
    rows = read("Title\nitem,cuont\n«\xa0café\xa0»,1\n".encode("cp1252"))

    assert found(rows) == [{"item": "«\xa0café\xa0»"}]
    assert "Windows-1252" in rows.encoding_note
    assert "header is on line 2" in rows.notes[0]
    assert 'cuont. Did you mean "count"?' in rows.notes[1]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("rows") / "rows.csv"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text(' ,;\t"\n|é数a1', min_size=1).filter(str.strip), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(file, texts, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("count", "item"), *enumerate(texts)])
    file.write_bytes(buffer.getvalue().encode())

    assert found(read_rows(file, GRAPH)) == [{"count": n, "item": text} for n, text in enumerate(texts)]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from([*',;\t"\n\r\0{}[]:.-(e19٣ ', "item", "count", "sep=", '{"item"']), max_size=20),
    st.sampled_from([GRAPH, OPEN]),
)
def test_nonsense_gets_a_message_and_no_other_error(file, pieces, graph):
    file.write_bytes("".join(pieces).encode())
    try:
        assert all(row.problem or row.key for row in read_rows(file, graph).rows)
    except InputError as error:
        assert "rows.csv" in str(error)
