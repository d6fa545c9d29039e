"""Keeps the `graph` of each eval file right when its graph is renamed."""

from __future__ import annotations

import logging
from contextlib import suppress
from pathlib import Path

from studio.errors import GraphError, InputError
from studio.graph.files.graph_file import EVAL_SUFFIXES
from studio.graph.files.yaml_patch import patch_data
from studio.graph.files.yaml_reader import parse_yaml
from studio.service.workspace.includes import renamed_path
from studio.service.workspace.project import Project
from studio.text.decoding import decode
from studio.text.files import EDITING


def follow_in_evals(project: Project, old: Path, name: str) -> None:
    for file in project.files(EVAL_SUFFIXES):
        try:
            with EDITING, suppress(GraphError):  # A file that is not YAML is left as it is.
                text, encoding = decode(project.read(file))
                data = root.value if (root := parse_yaml(text)) else None
                path = data.get("graph") if isinstance(data, dict) else None
                if isinstance(path, str) and (new := renamed_path(path, file.parent, old, name)) != path:
                    project.write(file, encoding.encode(patch_data(text, {**(data or {}), "graph": new})))
        except InputError as error:
            logging.getLogger("studio").warning("%s may still name %s. %s", file.name, old.name, error)
