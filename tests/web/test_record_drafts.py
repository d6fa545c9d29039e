"""What a record's form draws for a schema, and the value that its texts give."""

import datetime
import enum
import json
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from studio.cli.readable import in_lines
from studio.web.records.drafts import Reading, draft_of, fitted
from studio.web.records.shapes import shape_of


class Currency(enum.Enum):
    EUR = "EUR"
    USD = "USD"


class Line(BaseModel):
    text: str
    count: int = 1


class Party(BaseModel):
    name: str
    parent: "Party | None" = None


class Bill(BaseModel):
    kind: Literal["bill"]
    number: str = Field(title="Bill no.", description="As printed")
    due_date: datetime.date | None
    total: Decimal
    rate: float = 0.2
    paid: bool
    checked: bool | None = None
    currency: Currency | None = None
    buyer: Party | None = None
    lines: list[Line]
    tags: list[str] = []
    code: int | str = 0
    sums: dict[str, float] = {}


SCHEMA = Bill.model_json_schema()
BILL = {
    "ledger": 12345678901234567891,
    "kind": "bill",
    "number": "0412",
    "due_date": None,
    "total": "12.50",
    "rate": 1.0,
    "paid": False,
    "lines": [{"text": "a\r\nb", "own": [1]}, {"text": "", "count": 2.0}],
    "code": "7",
    "sums": {"x": 1e-7},
}


def read(first=BILL, schema=SCHEMA, **texts):
    shape = shape_of(schema, "bill", first)
    return Reading(shape, fitted(shape, draft_of(shape, first) | texts, first), first)


def test_a_pydantic_class_gets_a_field_of_each_kind():
    parts = {part.name: part for part in shape_of(SCHEMA, "bill", BILL).parts}
    kinds = "fixed text date decimal number switch choice choice group list list json json number"
    assert [part.kind for part in parts.values()] == kinds.split()
    assert [parts[name].label for name in ("number", "due_date", "buyer")] == [
        "Bill no.",
        "Due date",
        "Buyer",
    ]
    assert (parts["number"].hint, parts["currency"].options) == ("As printed", ["EUR", "USD"])
    assert [part.kind for part in parts["buyer"].parts] == ["text", "json"]


def test_what_is_not_touched_comes_back_exactly():
    assert read().value is BILL
    assert json.dumps(read(number="0413").value) == json.dumps(BILL | {"number": "0413"})
    misfit = BILL | {"lines": "none", "total": [1], "currency": "GBP"}
    assert json.dumps(read(misfit, paid="true").value) == json.dumps(misfit | {"paid": True})


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("total", " 125.00", "125.00"),
        ("rate", "2", 2.0),
        ("ledger", "12345678901234567892", 12345678901234567892),
        ("due_date", "2026-1", "2026-1"),
        ("checked", "false", False),
        ("currency", '"USD"', "USD"),
        ("code", "0412", "0412"),
        ("buyer", {"name": "Ada", "parent": ""}, {"name": "Ada"}),
        ("tags", [[-1, "007"], [-2, ""]], ["007"]),
    ],
)
def test_typed_text_gives_the_value_of_its_field(name, text, value):
    reading = read(**{name: text})
    assert (reading.errors, json.dumps(reading.value[name])) == ({}, json.dumps(value))


@pytest.mark.parametrize(
    "text", ["1,234", "1 234", "12,5", "$5", "nan", "1e999", "1_0", "0.12345678901234567891"]
)
def test_a_doubtful_number_is_refused(text):
    assert list(read(rate=text).errors) == [("rate",)]


def test_an_emptied_field_is_null_if_it_may_be_and_else_left_out():
    value = read(BILL | {"due_date": "2026-01-01"}, due_date="", rate="", number=" ").value
    assert (value["due_date"], "rate" in value, "number" in value) == (None, False, False)


def test_lines_keep_their_own_values_and_errors_when_others_are_removed():
    second = draft_of(shape_of(SCHEMA, "bill", BILL), BILL)["lines"][1]
    reading = read(lines=[second, [-1, {}], [-2, {"text": "new", "count": "1.5"}]])
    assert json.dumps(reading.value["lines"][0]) == json.dumps(BILL["lines"][1])
    assert reading.errors == {("lines", -2, "count"): "Give a whole number."}
    assert reading.place_of(("lines", 1, "text")) == ("lines", -2, "text")


@pytest.mark.parametrize(
    "part",
    [
        True,
        {"$ref": "#/properties/a"},
        {"$ref": "other.json"},
        {"type": "array"},
        {"type": ["object", "string"]},
    ],
)
def test_what_cannot_be_drawn_is_json_for_that_field_alone(part):
    schema = {"properties": {"a": part, "b": {"type": ["string", "null"]}}}
    assert [each.kind for each in shape_of(schema, "x", None).parts] == ["json", "text"]
    assert read(None, schema, a="[1]").value == {"a": [1]}


def test_the_terminal_shows_a_file_by_its_name_and_records_as_a_table():
    file = {"name": "a.pdf", "media_type": "application/pdf", "size": 1200, "sha256": "0" * 64}
    value = {"scan": file, "paid": False, "lines": [{"text": "Toner", "sum": 35}, {"text": "Ink"}]}
    lines = [
        "scan: a.pdf (application/pdf, 1.2 kB)",
        "paid: no",
        "lines:",
        "  text   sum",
        "  Toner   35",
        "  Ink",
    ]
    assert in_lines(value).splitlines() == lines
