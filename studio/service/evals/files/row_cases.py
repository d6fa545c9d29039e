"""Cases from a file of rows, which is read as a batch's is."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from studio.errors import GraphError, InputError, NotFound, Problem, StudioError, did_you_mean
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.files.from_data import shown_path
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.service.batch.row_files import NamedFiles
from studio.service.batch.rows import read_table, rows_of
from studio.service.batch.table import Line, Table, normalized
from studio.service.evals.files.answers import answer_faults
from studio.service.evals.files.expectations import type_expected
from studio.service.evals.files.expected_cells import expected_reader, number_among_text
from studio.service.evals.files.model import Case, Check
from studio.service.evals.files.naming import one_line
from studio.service.evals.files.source import Place, Source
from studio.service.typed_text import typed
from studio.text.files import read_data

OWN_COLUMNS = ("expected", "answers", "name", "id")


class FencedFiles(NamedFiles):
    """The files that cases name by their paths from a folder."""

    def __init__(self, folder: Path, fence: Fence) -> None:
        super().__init__(folder, ())
        self.folder, self._fence = folder, fence

    def find(self, text: str) -> tuple[FileValue, Path | None]:
        self._fence.check(self.folder / os.path.expanduser(text.strip().replace("\\", "/")), text)
        return super().find(text)


def own_columns(columns: Sequence[str], graph: Graph) -> dict[str, str]:
    """The columns for `expected`, `answers` and `name`, of those that there are."""
    channels = set(map(normalized, graph.state))
    found = {normalized(column): column for column in reversed(columns)}
    own = {
        key: found[key] for key in OWN_COLUMNS if key in found and (key == "expected" or key not in channels)
    }
    if "id" in own:
        own.setdefault("name", own.pop("id"))
    return own


def row_cases(
    source: Source, place: Place, name: str, bundles: list[Bundle], checks: dict[str, Check]
) -> list[Case]:
    graph = bundles[0].graphs[0]
    try:
        path = source.fence.check(source.folder / name.replace("\\", "/"), name)
        shown, content = str(shown_path(path)), source.edited.get(path) or read_data(path)
        source.digest.update(content)
        table, note = read_table(Path(shown), graph, OWN_COLUMNS, content=content)
        table = _flattened(table, graph)
        own = own_columns(table.columns, graph)
        # With an open state nothing tells a case's name from an input, so it is both.
        apart = [column for key, column in own.items() if graph.state or key != "name"]
        inputs = replace(table, columns=[column for column in table.columns if column not in apart])
        rows = rows_of(inputs, graph, shown, FencedFiles(path.parent, source.fence))
    except NotFound:
        hint = did_you_mean(name, (each.name for each in source.folder.glob("*.*")))
        source.report(f"There is no file {name} beside the eval file.{hint}", *place)
        return []
    except (GraphError, InputError) as error:
        source.report(str(error), *place)
        return []
    warnings = [*filter(None, [note]), *table.warnings]
    free = [
        *(graph.state.keys() - rows.channels.values()),
        *(key for key in OWN_COLUMNS[:2] if key not in own),
    ]
    for column in inputs.columns:
        if column not in rows.channels and (hint := did_you_mean(column.lower(), free)):
            warnings.append(f'The column "{column}" is not a channel, so it is left out.{hint}')
    source.problems += [Problem(message, "warning", file=shown) for message in warnings]
    wanted = type_expected(graph, checks)
    expected_of = expected_reader(table, own.get("expected"), wanted)
    cases = []
    for row, line in zip(rows.rows, table.lines, strict=True):
        case = Case(_name(line, own), row.input, None, {}, row.line, row.problem, row.unstored, path)
        try:
            case = replace(case, expected=expected_of(line))
            case = replace(case, answers=_answers(line, own, bundles))
        except StudioError as error:
            case = replace(case, problem=case.problem or str(error))
        cases.append(case)
    if table.delimiter and wanted == "any" and (mixed := number_among_text(cases)):
        message = (
            f'"expected" is read as the number {mixed.expected} here, and as text in other rows. '
            "Give the graph's output a type or a schema, to say which is meant."
        )
        source.problems.append(Problem(message, "warning", file=shown, line=mixed.line))
    return cases


def is_nested(cells: dict[str, Json], graph: Graph) -> bool:
    """Whether a row of JSON has the shape of a case in an eval file."""
    return "input" not in graph.state and isinstance(cells.get("input"), dict) and bool(graph.state)


def _flattened(table: Table, graph: Graph) -> Table:
    if not any(is_nested(line.cells, graph) for line in table.lines):
        return table
    lines = [
        replace(line, cells={k: v for k, v in line.cells.items() if k != "input"} | line.cells["input"])
        if is_nested(line.cells, graph)
        else line
        for line in table.lines
    ]
    return replace(table, lines=lines, columns=list(dict.fromkeys(key for it in lines for key in it.cells)))


def _name(line: Line, own: dict[str, str]) -> str:
    cell = line.cells.get(own["name"]) if "name" in own else None
    return "" if cell is None else one_line(cell if isinstance(cell, str) else json.dumps(cell))


def _answers(line: Line, own: dict[str, str], bundles: list[Bundle]) -> dict[str, Json]:
    cell = line.cells.get(own["answers"]) if "answers" in own else None
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return {}
    answers = typed(cell, None) if isinstance(cell, str) else cell
    if not isinstance(answers, dict):
        raise InputError('"answers" should be an object in JSON, such as {"review": "approve"}.')
    for _, fault in answer_faults(answers, bundles):
        raise InputError(fault)
    return answers
