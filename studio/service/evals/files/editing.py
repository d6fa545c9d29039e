"""Changing eval files. Comments and layout stay, and no edit is written until it has been read back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from studio.errors import Conflict, GraphError, InputError, NotFound, did_you_mean
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.graph.file_values import is_file
from studio.graph.files.yaml_patch import patch_data
from studio.graph.files.yaml_writer import to_yaml
from studio.graph.merge import same
from studio.graph.model import Graph
from studio.graph.names import free_name
from studio.graph.python.projects import projects_around
from studio.graph.python.references import relative_path
from studio.service.batch.row_files import file_channels
from studio.service.evals.files.cases import entries
from studio.service.evals.files.checks import DEFAULT_CHECK
from studio.service.evals.files.finding import SUFFIXES, graph_named
from studio.service.evals.files.model import Case, Eval
from studio.service.evals.files.naming import name_from_input, one_line
from studio.service.evals.files.reading import Build, errors_in, eval_of, open_source
from studio.service.evals.files.row_edits import RowFile
from studio.service.evals.files.source import Source
from studio.service.workspace.project import EVAL_SCHEMA
from studio.text.file_names import media_type_of
from studio.text.files import EDITING, write_bytes

Edit = tuple[Path, bytes]


def create_eval(graph_path: str | Path, checks: dict[str, str] | None = None) -> Path:
    """Make an eval file with no cases, beside a graph file or a `file.py:name`."""
    with EDITING:
        file, content = new_eval(graph_path, checks)
        write_bytes(file, content)
    return file


def new_eval(graph_path: str | Path, checks: dict[str, str] | None = None) -> Edit:
    graph, variable = graph_named(str(graph_path), Path.cwd(), Fence())
    stem = graph.stem.removesuffix(".graph")
    stems = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    file = next(
        graph.with_name(f"{name}{SUFFIXES[0]}")
        for name in stems
        if not any(os.path.lexists(graph.with_name(name + suffix)) for suffix in SUFFIXES)
    )
    schema = next(iter(projects_around(graph.parent)), graph.parent) / EVAL_SCHEMA
    data: dict[str, Json] = {"graph": graph.name + (f":{variable}" if variable else "")}
    data |= {"checks": checks} if checks else {}
    hint = f"# yaml-language-server: $schema={relative_path(schema, graph.parent)}\n"
    return file, (hint + to_yaml(data | {"cases": []})).encode()


def set_expected(
    path: str | Path,
    case_name: str,
    value: Json,
    *,
    seen: str | None,
    fence: Fence | None = None,
    build: Build | None = None,
) -> Eval:
    """Raises `Conflict` if the file or its rows have changed since `Eval.seen` was `seen`."""
    with EDITING:
        editor = Editor(open_source(path, fence), build, seen)
        editor.set_expected(case_name, value)
        return editor.eval


class Editor:
    """An eval that may have no cases yet. Hold `EDITING` from opening its source until the last edit."""

    def __init__(self, source: Source, build: Build | None, seen: str | None = None) -> None:
        self.source, self._build = source, build
        self.eval = self._read(source)
        if seen not in (None, self.eval.seen):
            raise self._conflict()

    def twin_of(self, case: Case) -> Case | None:
        wanted = _essence(case, self.eval.graph)
        return next((each for each in self.eval.cases if same(_essence(each, self.eval.graph), wanted)), None)

    def add(self, case: Case) -> Case:
        """A case goes in the file of rows if that can hold it, and otherwise in the eval file."""
        before = self.eval.cases

        def is_right(cases: list[Case]) -> bool:
            if not cases or not same([*map(_whole, cases[:-1])], [*map(_whole, before)]):
                return False
            new = replace(case, name=one_line(case.name) or cases[-1].name)
            return same(_whole(cases[-1]), _whole(new))

        self._make(self._additions(case), is_right)
        return self.eval.cases[-1]

    def set_expected(self, name: str, value: Json) -> None:
        by_name = {case.name: case for case in self.eval.cases}
        if name not in by_name:
            raise NotFound(f'{self.source.path.name} has no case "{name}".{did_you_mean(name, by_name)}')
        if not same(by_name[name].expected, value):
            wanted = [
                _whole(case)[:-1]
                for case in (by_name | {name: replace(by_name[name], expected=value)}).values()
            ]
            self._make(
                self._changes(by_name[name], value),
                lambda cases: same([_whole(it)[:-1] for it in cases], wanted),
            )

    def add_check(self, rule: str) -> str:
        """Add an expression that every case must pass. Gives its name."""
        data, name = dict(self.source.data), free_name(DEFAULT_CHECK, self.eval.checks)
        data["checks"] = {**data["checks"], name: rule}
        if data.get("min") is not None:
            data["min"] = {**data["min"], name: 1}
        self._make([self._with_data(data)], lambda _: True)
        return name

    def _additions(self, case: Case) -> Iterator[Edit]:
        listed = [entry for _, entry in entries(self.source)]
        if listed and isinstance(listed[-1], str) and not case.unstored:
            path = self.source.fence.check(self.source.folder / listed[-1].replace("\\", "/"), listed[-1])
            if rows := RowFile.at(path, self.eval.graph):
                yield from ((path, it) for it in rows.with_case(case, case.name or name_from_input(case)))
        entry = {
            "name": case.name or self._free_name(case),
            "input": self._with_paths(case),
            "answers": case.answers or None,
            "expected": case.expected,
        }
        yield self._with_cases([*listed, {key: value for key, value in entry.items() if value is not None}])

    def _free_name(self, case: Case) -> str:
        wanted, taken = name_from_input(case), {each.name for each in self.eval.cases}
        names = (wanted if number == 1 else f"{wanted} ({number})" for number in count(1))
        return next(name for name in names if name not in taken)

    def _with_paths(self, case: Case) -> dict[str, Json]:
        paths = {
            (it["name"], it["sha256"]): relative_path(path, self.source.folder) for path, it in case.unstored
        }

        def written(value: Json, is_plain: bool) -> Json:
            if is_file(value) and (path := paths.get((value["name"], value["sha256"]))):
                if value["media_type"] != media_type_of(value["name"]):
                    return {"$file": path, "media_type": value["media_type"]}
                return path if is_plain else {"$file": path}
            if isinstance(value, dict):
                return {key: written(item, False) for key, item in value.items()}
            return [written(item, is_plain) for item in value] if isinstance(value, list) else value

        of_files = file_channels(self.eval.graph)
        return {name: written(value, name in of_files) for name, value in case.input.items()}

    def _changes(self, case: Case, value: Json) -> Iterator[Edit]:
        listed = [entry for _, entry in entries(self.source)]
        amending = (
            index
            for index, entry in reversed(list(enumerate(listed)))
            if isinstance(entry, dict) and "row" in entry and one_line(str(entry["row"])) == case.name
        )
        if (index := next(amending, case.index)) is not None:
            listed[index] = {**listed[index], "expected": value}
            yield self._with_cases(listed)
            return
        if case.file and (rows := RowFile.at(case.file, self.eval.graph)):
            yield from ((case.file, content) for content in rows.with_expected(case.line, value))
        yield self._with_cases([*listed, {"row": case.name, "expected": value}])

    def _with_cases(self, listed: list[Json]) -> Edit:
        return self._with_data({**self.source.data, "cases": listed})

    def _with_data(self, data: dict[str, Json]) -> Edit:
        return self.source.path, self.source.encoding.encode(patch_data(self.source.text, data))

    def _make(self, proposals: Iterable[Edit], is_right: Callable[[list[Case]], bool]) -> None:
        """Write the first proposal after which the cases read as they should."""
        old, cause = self.source, ""
        for path, content in proposals:
            try:
                source = Source(old.path, old.fence, {**old.edited, path: content})
                found = self._read(source)
            except GraphError as error:
                cause = error.problems[0].message
                continue
            if is_right(found.cases):
                self._write(path, content)
                source.edited = {}
                self.source, self.eval = source, found
                return
            cause = (found.cases and found.cases[-1].problem) or "It would not read back as it is."
        raise InputError(f"{old.path.name} cannot hold this case, and is as it was. {cause}")

    def _write(self, path: Path, content: bytes) -> None:
        """Another program may have saved while the proposals were tried."""
        with suppress(GraphError):
            if (
                self._read(Source(self.source.path, self.source.fence, self.source.edited)).seen
                == self.eval.seen
            ):
                return write_bytes(path, content)
        raise self._conflict()

    def _read(self, source: Source) -> Eval:
        found = eval_of(source, self._build)
        if found is None or source.has_errors:
            raise errors_in(source)
        return found

    def _conflict(self) -> Conflict:
        return Conflict(
            f"{self.source.path.name} or its rows have changed meanwhile. Look again, then try again."
        )


def _essence(case: Case, graph: Graph) -> Json:
    """What makes two cases one: the state that they start from, and their answers."""
    defaults = {name: channel.default for name, channel in graph.state.items()}
    return [defaults | case.input, case.answers]


def _whole(case: Case) -> list[Json]:
    return [case.name, case.input, case.answers, case.expected, case.problem is None]
