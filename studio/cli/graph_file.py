"""The graph that a command line names, and what was probably meant if it names none."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from studio.errors import InputError, NotFound
from studio.graph.files.graph_file import SUFFIXES, read_graph
from studio.graph.model import Graph
from studio.graph.python.references import is_python_graph, relative_path
from studio.sdk.built import graph_of

_LISTED = 5


@dataclass(frozen=True)
class GraphFile:
    """A graph file or, with a `variable`, a Python file that builds a graph."""

    path: Path
    variable: str | None = None

    @classmethod
    def named(cls, reference: str) -> GraphFile:
        where, _, variable = reference.rpartition(":")
        is_python = is_python_graph(reference)
        path = os.path.expanduser(where if is_python else reference)
        if not os.path.exists(path):
            raise NotFound(f"There is no file {path}.{_instead_of(path)}")
        if os.path.isdir(path):
            inside = ", ".join(_graph_files(glob.escape(path))[:_LISTED]) or f"NAME{SUFFIXES[0]}"
            raise InputError(f"{path} is a folder. Give a graph file, such as {inside}")
        if reference.endswith(".py"):
            raise InputError(f"Say which variable of {reference} holds the graph, as in {reference}:graph")
        return cls(Path(path), variable if is_python else None)

    def read(self) -> Graph:
        """Get the graph, by running a Python file or by parsing a graph file."""
        return read_graph(self.path) if self.variable is None else graph_of(f"{self.path}:{self.variable}")

    def source(self, folder: Path) -> str:
        """The graph's path as a thread stores it."""
        return relative_path(self.path, folder) + ("" if self.variable is None else f":{self.variable}")


def names_graph(word: str) -> bool:
    return word.lower().endswith(SUFFIXES) or is_python_graph(word)


def check_order(graph: str, other: str, called: str) -> None:
    if names_graph(other) and not names_graph(graph):
        raise InputError(f"The graph comes first, and then {called}. Swap {graph} and {other}.")


def _graph_files(*folders: str) -> list[str]:
    """The graph files directly in the folders that these patterns match."""
    patterns = (os.path.join(folder, f"*{suffix}") for folder in folders for suffix in SUFFIXES)
    return [os.path.normpath(file) for pattern in patterns for file in sorted(glob.glob(pattern))]


def _stem(path: str) -> str:
    return Path(path).name.casefold().partition(".")[0]


def _instead_of(missing: str) -> str:
    """A hint for a name that is misspelt, lacks its ending, or is given from a folder next door."""
    module, _, variable = missing.rpartition(":")
    if module and os.path.isfile(source := f"{module.replace('.', os.sep)}.py"):
        return f" Did you mean {source}:{variable}?"
    nearby = _graph_files(glob.escape(os.path.dirname(missing)), os.curdir, "*", os.pardir)
    by_stem = {_stem(file): file for file in reversed(nearby)}
    if not missing.endswith(".py") and (close := get_close_matches(_stem(missing), by_stem, 1, 0.75)):
        return f" Did you mean {by_stem[close[0]]}?"
    return "" if os.path.isabs(missing) else f" The working directory is {os.getcwd()}."
