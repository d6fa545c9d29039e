"""The project's Python that a function may run, found without running any."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fence import Fence
from studio.graph.python.source import UNIMPORTABLE, definitions, file_of, parsed_file

_ALL = "*"


def source_reached(ref: str, folder: Path, fence: Fence, script: Path | None = None) -> str:
    """The statements that define `ref` and the names that they use, without comments or formatting.

    Imports are followed within the project. A function that has no reference stands for all of `script`.
    """
    where, _, name = ref.strip().replace("\\", "/").rpartition(":")
    first = (script, _ALL) if where == UNIMPORTABLE else (file_of(where, folder), name.partition(".")[0])
    wanted, seen = [first], {first}
    found: dict[ast.stmt, str] = {}
    for file, name in wanted:
        for statement in _statements(file, name, fence) if file else ():
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                found[statement] = ast.unparse(statement)
            assert file is not None
            uses = set(_uses(statement, name, file, folder)) - seen
            seen |= uses
            wanted += uses
    return "\n".join(sorted(found.values()))


def _statements(file: Path, name: str, fence: Fence) -> list[ast.stmt]:
    with suppress(StudioError):  # It is among the graph's problems.
        body = parsed_file(fence.check(file, file.name)).body
        return [each for each in body if name == _ALL or {name, _ALL} & _defined(each)]
    return []


def _defined(statement: ast.stmt) -> set[str]:
    return {name for name, _ in definitions(ast.Module([statement], []))}


def _uses(statement: ast.stmt, wanted: str, file: Path, folder: Path) -> Iterator[tuple[Path | None, str]]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            yield file, node.id
        elif isinstance(node, ast.Import):
            yield from ((_module(alias.name, 0, file, folder), _ALL) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if (
                    node is not statement
                    or wanted in (_ALL, alias.asname or alias.name)
                    or alias.name == _ALL
                ):
                    inner = ".".join(filter(None, (node.module, alias.name)))
                    yield _module(node.module or "__init__", node.level, file, folder), alias.name
                    yield _module(inner, node.level, file, folder), _ALL


def _module(name: str, level: int, file: Path, folder: Path) -> Path | None:
    if level:
        return file_of(name, file.parents[min(level, len(file.parents)) - 1])
    return file_of(name, file.parent) or file_of(name, folder)
