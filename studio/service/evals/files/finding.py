"""The names of eval files and of what is kept beside them."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fence import Fence
from studio.graph.files.graph_file import EVAL_SUFFIXES
from studio.graph.files.yaml_reader import parse_yaml
from studio.graph.python.references import is_python_graph
from studio.service.workspace.project import Project
from studio.text.decoding import decode
from studio.text.files import read_bytes

SUFFIXES = EVAL_SUFFIXES


def is_eval_file(path: str | Path) -> bool:
    return str(path).lower().endswith(SUFFIXES)


def eval_name(path: Path) -> str:
    """`triage`, for `triage.eval.yaml`."""
    return Path(path.stem).stem if is_eval_file(path) else path.stem


def eval_files(folder: str | Path) -> list[Path]:
    """The eval files in a folder and below it, as absolute paths."""
    return sorted(set(Project(folder).files(SUFFIXES)))


def graph_named(reference: str, folder: Path, fence: Fence) -> tuple[Path, str | None]:
    """The file that an eval's `graph` names and, of a `file.py:name`, the name."""
    where, _, variable = reference.rpartition(":") if is_python_graph(reference) else (reference, "", None)
    return fence.check(folder / where.replace("\\", "/"), where), variable


def evals_of(folder: str | Path, graph: str) -> list[Path]:
    """A project's eval files for a graph, which is named as a thread names it. This runs no code."""
    wanted, found = graph_named(graph, Path(folder), Fence()), []
    for file in eval_files(folder):
        with suppress(StudioError):
            root = parse_yaml(decode(read_bytes(file))[0])
            named = root.value.get("graph") if root and isinstance(root.value, dict) else None
            if isinstance(named, str) and graph_named(named, file.parent, Fence()) == wanted:
                found.append(file)
    return found
