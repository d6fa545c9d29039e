"""The samples that ship with the package, and copying one into a project."""

from __future__ import annotations

import itertools
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from studio.errors import NotFound, did_you_mean
from studio.graph.files.graph_file import read_graph
from studio.graph.model import Graph
from studio.service.workspace.project import Project, is_skipped

_PACKAGE = Path(__file__).resolve().parents[2]
# In a wheel they are inside the package; in a checkout, beside it.
_SAMPLES = _PACKAGE / "samples" if (_PACKAGE / "samples").is_dir() else _PACKAGE.parent / "samples"


@dataclass(frozen=True)
class Sample:
    name: str
    title: str
    description: str
    graph: Graph


def _graph_in(folder: Path) -> Path:
    """A sample's only graph, or else the one that is named after its folder."""
    graphs = list(folder.glob("*.graph.yaml"))
    return graphs[0] if len(graphs) == 1 else folder / f"{folder.name}.graph.yaml"


@cache
def list_samples() -> list[Sample]:
    files = (_graph_in(folder) for folder in sorted(_SAMPLES.glob("*")))
    graphs = {file.parent.name: read_graph(file) for file in files if file.is_file()}
    return [
        Sample(name, graph.name or name, graph.description or "", graph) for name, graph in graphs.items()
    ]


def copy_sample(project: Project, name: str) -> str:
    """Copy a sample with all its files to a folder of its name, and give the path of its graph.

    Files that an earlier copy left are kept as they are. A folder that holds other things is left alone.
    """
    known = [sample.name for sample in list_samples()]
    if name not in known:
        raise NotFound(f'There is no sample "{name}".{did_you_mean(name, known)}')
    source, graph = _SAMPLES / name, _graph_in(_SAMPLES / name).name
    parts = (file.relative_to(source) for file in sorted(source.rglob("*")) if file.is_file())
    files = [part for part in parts if not any(map(is_skipped, part.parts))]

    def is_usable(folder: Path) -> bool:
        if folder.is_symlink() or not folder.is_dir():
            return not os.path.lexists(folder)
        present = [part for part in files if os.path.lexists(folder / part)]
        same = all(
            (folder / part).is_file() and project.read(folder / part) == (source / part).read_bytes()
            for part in present
        )
        return (folder / graph).is_file() or same

    with project.lock:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        target = next(project.folder / each for each in names if is_usable(project.folder / each))
        for part in sorted(files, key=lambda part: part.name == graph):
            if not os.path.lexists(target / part):
                project.write(target / part, (source / part).read_bytes())
    return project.relative(target / graph)
