"""A batch's results as tables: one for text formats, and the sheets of a workbook."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.service.batch.batch import Result
from studio.service.batch.records import unused
from studio.service.batch.spreading import Field, Shape, fields_of
from studio.store.batch_reviews import Review, standing
from studio.text.spreadsheet import Sheet

_Columns = dict[str, list[Any]]
_MOMENTS: dict[str | None, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "date-time": datetime.fromisoformat,
    "time": time.fromisoformat,
}


def table_of(columns: Sequence[str], results: Sequence[Result], *, spread: bool) -> Sheet:
    if spread:
        fields = _output_fields(results)
        outputs = _titled(("output",), fields, lambda each: [each.values.get(n) for n in range(len(results))])
        added = _standing(results) | outputs | _reviewed(results, datetime.isoformat)
    else:
        added = {"status": [each.status for each in results], "output": [each.output for each in results]}
    carried = {name: [result.row.cells.get(name) for result in results] for name in columns}
    return _sheet("Results", _joined(carried, added | _costs(results)))


def sheets_of(columns: Sequence[str], results: Sequence[Result]) -> list[Sheet]:
    standing_of = _standing(results)
    carried = {name: [_carried(result, name) for result in results] for name in columns}
    keys = {"row": [result.row.key for result in results], "status": standing_of["status"]}
    outputs, lists = _with_lists(("output",), _output_fields(results), keys)
    added = standing_of | outputs | _reviewed(results, lambda moment: moment) | _costs(results)
    added["cost"] = ["unknown" if cost is None else cost for cost in added["cost"]]
    if any(len(result.reviews) > 1 for result in results):
        lists.append(_all_reviews(results))
    first = {}
    if lists and keys["row"] not in carried.values():
        first = {unused("row", carried): keys["row"]}
    return [_sheet("Results", _joined(first | carried, added)), *lists]


def _sheet(name: str, columns: _Columns) -> Sheet:
    return Sheet(name, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def _joined(carried: _Columns, added: _Columns) -> _Columns:
    """An input column gets the prefix `input_` if it clashes with a column that is added."""
    taken, renamed = {title.casefold() for title in added}, {}
    for name, values in carried.items():
        if name.casefold() in taken:
            while name in carried:
                name = f"input_{name}"
        renamed[name] = values
    return renamed | added


def _standing(results: Sequence[Result]) -> _Columns:
    """The status, why it is not `completed`, and what has changed in the graph since."""
    columns: _Columns = {
        "status": ["rejected" if result.is_rejected else result.status for result in results],
        "detail": [result.detail or result.reason for result in results],
    }
    if any(result.older for result in results):
        columns["older_graph"] = [
            each.older and f"Changed since this row began: {each.older}." for each in results
        ]
    return columns


def _costs(results: Sequence[Result]) -> _Columns:
    """Real money, and what is at example prices."""
    paid: list[Decimal | None] = [
        None if result.cost is None else (result.cost - result.example_cost).normalize() for result in results
    ]
    examples = [result.example_cost for result in results]
    return {"cost": paid, "example_cost": examples} if any(examples) else {"cost": paid}


def _reviewed(results: Sequence[Result], shown: Callable[[datetime], object]) -> _Columns:
    if not any(result.reviews for result in results):
        return {}
    last = [standing(result.reviews) for result in results]
    return {
        "review": [_each(reviews, lambda review: review.choice) for reviews in last],
        "reviewed_by": [
            ", ".join(dict.fromkeys(each.by for each in some if each.by)) or None for some in last
        ],
        "reviewed_at": [shown(_when(reviews[-1])) if reviews else None for reviews in last],
        "review_comment": [_each(reviews, lambda review: review.comment) for reviews in last],
    }


def _each(reviews: Sequence[Review], part: Callable[[Review], str | None]) -> str | None:
    if len(reviews) == 1:
        return part(reviews[0])
    return "; ".join(f"{review.node}: {text}" for review in reviews if (text := part(review))) or None


def _when(review: Review) -> datetime:
    return datetime.fromtimestamp(int(review.at), UTC)


def _all_reviews(results: Sequence[Result]) -> Sheet:
    rows: list[list[Any]] = [
        [result.row.key, review.node, review.choice, review.by, _when(review), review.comment]
        for result in results
        for review in result.reviews
    ]
    return Sheet("Reviews", ["row", "node", "review", "reviewed_by", "reviewed_at", "review_comment"], rows)


def _output_fields(results: Sequence[Result]) -> list[Field]:
    """Rows from an older graph may have other schemas. The latest one orders the fields."""
    latest_first = sorted(results, key=lambda result: (result.older is not None, result.output is None))
    schemas = {id(result.schema): result.schema for result in latest_first}
    shapes = [Shape.of(schema) for schema in schemas.values()] or [Shape()]
    fields = fields_of([result.output for result in results], shapes[0])
    for shape in shapes[1:]:
        known = {each.path: each.shape for each in fields_of([], shape)}
        for each in fields:
            each.shape = each.shape if any(each.shape.parts) else known.get(each.path, each.shape)
    return fields


def _titled(prefix: tuple[str, ...], fields: list[Field], values: Callable[[Field], list[Any]]) -> _Columns:
    columns: _Columns = {}
    for each in fields:
        columns[unused(".".join((*prefix, *each.path)) or "value", columns)] = values(each)
    return columns


def _with_lists(prefix: tuple[str, ...], fields: list[Field], keys: _Columns) -> tuple[_Columns, list[Sheet]]:
    """The fields' columns, and a sheet for each list of records, whose own column has its length."""
    sheets: list[Sheet] = []

    def cells(each: Field) -> list[Any]:
        values = [each.values.get(place) for place in range(len(keys["row"]))]
        if not each.holds_records or each.shape.items().is_recursive:
            return [_typed(value, each.shape) for value in values]
        sheets.extend(_list_sheets(each, keys))
        return [None if value is None else len(value) for value in values]

    return _titled(prefix, fields, cells), sheets


def _list_sheets(listed: Field, keys: _Columns) -> Iterator[Sheet]:
    items = [(place, n, item) for place, value in listed.values.items() for n, item in enumerate(value, 1)]
    own = {title: [values[place] for place, _, _ in items] for title, values in keys.items()}
    own[unused("#", own)] = [number for _, number, _ in items]
    columns, deeper = _with_lists((), fields_of([item for *_, item in items], listed.shape.items()), own)
    for title, values in columns.items():
        own[unused(title, own)] = values
    yield _sheet(".".join(listed.path) or "output", own)
    yield from deeper


def _carried(result: Result, column: str) -> object:
    known = result.row.typed.get(column)
    if not isinstance(known, str):
        return _typed(result.row.cells.get(column) if known is None else known, Shape())
    return _MOMENTS["date-time" if "T" in known else "time" if ":" in known else "date"](known)


def _typed(value: Json, shape: Shape) -> object:
    """A cell's value. Text becomes a date only where the schema says that it is one."""
    if isinstance(value, str) and shape.format in _MOMENTS:
        with suppress(ValueError):
            return _MOMENTS[shape.format](value.upper())
    if is_file(value):
        return value["name"]
    if isinstance(value, list) and value and all(map(is_file, value)):
        return "; ".join(each["name"] for each in value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
