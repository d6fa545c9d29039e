"""Where a project and its database are."""

from __future__ import annotations

import os
from pathlib import Path


def project_folder(graph_file: Path | None = None) -> Path:
    """The nearest folder upwards that has a `.studio/`, from the graph file or else the working directory."""
    here = Path.cwd()
    for start in (graph_file.resolve().parent, here) if graph_file else (here,):
        for folder in (start, *start.parents):
            if os.path.isdir(folder / ".studio"):
                return folder
    return here


def default_target(folder: Path) -> str:
    return os.environ.get("STUDIO_DB") or str(folder / ".studio" / "studio.db")
