"""The files of a batch's rows: those that `--files` names, and those that a column names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from studio.engine.files import describe
from studio.errors import InputError, NotFound, did_you_mean
from studio.graph.file_values import FileValue
from studio.graph.model import Graph
from studio.text.wording import quoted

_WILD = re.compile(r"[*?\[]")
_CLUTTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    folder: Path  # which the files' names are relative to
    paths: list[Path]
    warnings: list[str]


def find_files(patterns: Sequence[str]) -> Found:
    """The files that these globs, folders or paths name, in the order of their names."""
    folders, paths, warnings = [], set[Path](), []
    for given in patterns:
        if not given.strip():
            raise InputError("--files is empty. Give a folder, or a pattern such as 'invoices/*.pdf'.")
        folder, pattern = _split(Path(os.path.expanduser(given)))
        matches = [folder / name for name in _matches(folder, pattern)]
        files = [path for path in matches if not path.is_dir()]
        deeper = f"'{folder / '**' / (pattern or '*')}'"
        has_folders = not pattern and len(files) < len(matches)
        if not files:
            is_deeper = has_folders or (pattern and any(_matches(folder, f"**/{pattern}", is_wild=True)))
            advice = f" To look in its subfolders too, write {deeper}." if is_deeper else ""
            advice = " Give --files once for each ending." if "{" in pattern else advice
            raise NotFound(f"--files {given} matches no file.{advice}")
        if has_folders:
            warnings.append(f"The subfolders of {folder} are left out. To take them, write --files {deeper}.")
        folders.append(os.path.abspath(folder))
        paths.update(Path(os.path.abspath(path)) for path in files)
    return Found(Path(os.path.commonpath(folders)), sorted(paths, key=_natural), warnings)


def _split(path: Path) -> tuple[Path, str]:
    """The folder before the first wildcard, and the rest. A name that is there is no pattern."""
    folder = next((each for each in (path, *path.parents) if os.path.isdir(each)), Path())
    return folder, "" if folder == path else str(path.relative_to(folder))


def _matches(folder: Path, pattern: str, is_wild: bool = False) -> Iterator[str]:
    if pattern and not is_wild and os.path.lexists(folder / pattern):
        yield pattern
        return
    stem, ending = os.path.splitext(f"_{pattern}")
    if _WILD.search(stem) and not _WILD.search(ending):  # scanners write .PDF
        pattern = stem[1:] + re.sub("[a-zA-Z]", lambda it: f"[{it[0].lower()}{it[0].upper()}]", ending)
    for name in glob.iglob(pattern or "*", root_dir=folder, recursive=True):
        if not any(map(_CLUTTER.fullmatch, Path(name).parts)):
            yield name


def _natural(path: Path) -> tuple[list[str], str]:
    """So that `2.pdf` comes before `10.pdf`."""
    return [re.sub(r"\d+", lambda it: it[0].zfill(20), part.casefold()) for part in path.parts], str(path)


def file_channels(graph: Graph) -> list[str]:
    return [name for name, channel in graph.state.items() if channel.type == "file" or channel.holds_files]


def file_channel(graph: Graph, into: str | None) -> str:
    """The channel that gets each row's file."""
    fitting = file_channels(graph)
    if into is None:
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise InputError(f"Say with --into which channel gets the file: {', '.join(fitting)}.")
        raise InputError("The graph has no channel for a file. Add one, such as `scan: {type: file}`.")
    if graph.state and into not in graph.state:
        raise InputError(f'The graph has no channel "{into}".{did_you_mean(into, graph.state)}')
    if graph.state and into not in fitting and (kind := graph.state[into].type) != "any":
        raise InputError(
            f'The channel "{into}" is of type {kind}, so it cannot hold a file. Give it type: file.'
        )
    return into


class NamedFiles:
    """Finds the file that a cell names: among some that are stored, or else in a folder, if one is given."""

    def __init__(self, folder: Path | None, stored: Sequence[FileValue]) -> None:
        self._folder = folder
        self._stored: dict[str, dict[str, FileValue]] = {}
        self._described: dict[Path, FileValue] = {}
        for file in stored:
            self._stored.setdefault(file["name"], {})[file["sha256"]] = file

    def find(self, text: str) -> tuple[FileValue, Path | None]:
        name = text.strip().replace("\\", "/")
        if self._folder is None:
            found = list(self._stored.get(name.rpartition("/")[2], {}).values())
            if len(found) != 1:
                fault = "the name of several files" if found else "not among the files given with the rows"
                raise InputError(f"{quoted(name)} is {fault}.")
            return found[0], None
        path = self._folder / os.path.expanduser(name)
        if path not in self._described:
            self._described[path] = describe(path)
        return self._described[path], path
