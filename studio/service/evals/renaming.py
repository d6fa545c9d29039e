"""Having eval files follow a graph that is renamed."""

from __future__ import annotations

import logging
import re
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fence import Fence
from studio.graph.files.yaml_patch import patch_data
from studio.service.evals.files.finding import evals_of
from studio.service.evals.files.source import Source
from studio.text.files import EDITING, write_bytes


def follow_rename(folder: Path, old: str, new: str) -> None:
    """The graph's file has taken another name in its folder. This blocks, and may be done twice."""
    for file in evals_of(folder, old):
        try:
            with EDITING:
                source = Source(file, Fence(folder))
                graph = re.sub(r"[^/\\]+$", lambda _: Path(new).name, source.data["graph"])
                write_bytes(
                    file, source.encoding.encode(patch_data(source.text, source.data | {"graph": graph}))
                )
        except (StudioError, OSError) as error:
            logging.getLogger("studio").warning("%s still names %s. %s", file, old, error)
