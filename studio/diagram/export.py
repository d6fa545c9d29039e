"""A graph in another format. The editor, the command line, the HTTP API and Python all come through here."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from studio.diagram.dot import write_dot
from studio.diagram.geometry import as_direction
from studio.diagram.layout import direction_of
from studio.diagram.mermaid import write_mermaid
from studio.diagram.outline import Outline
from studio.diagram.overlay import Overlay
from studio.diagram.page import interactive_page
from studio.diagram.picture import Picture
from studio.diagram.python import as_python
from studio.diagram.theme import theme_named
from studio.errors import InputError
from studio.graph.model import Graph
from studio.text.files import write_bytes

FORMATS = {
    "svg": "image/svg+xml",
    "png": "image/png",
    "mmd": "text/plain; charset=utf-8",
    "dot": "text/vnd.graphviz; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "py": "text/x-python; charset=utf-8",
}


def render(
    graph: Graph,
    format: str,
    *,
    theme: str = "light",
    direction: str | None = None,
    width: int | None = None,
    height: int | None = None,
    overlay: Overlay | None = None,
    on_warning: Callable[[str], object] | None = None,
) -> bytes:
    """The graph in one of the `FORMATS`. Python code is written to be saved beside the graph's file.

    `on_warning` is told of text that the picture cannot show; without it, Python's warnings are.
    """
    if format not in FORMATS:
        raise InputError(f'"{format}" is not a format to export to. Use one of {", ".join(FORMATS)}.')
    colours = theme_named(theme)
    asked = None if direction is None else as_direction(direction)
    for name, side in (("width", width), ("height", height)):
        if side is not None and (not isinstance(side, int) or isinstance(side, bool) or side < 1):
            raise InputError(f"The {name} of a picture is a whole number of pixels, 1 or more, not {side!r}.")
    if format == "py":
        return as_python(graph).encode("utf-8")

    outline = Outline(graph, overlay.edges if overlay else ())
    if format in ("mmd", "dot"):
        write = write_mermaid if format == "mmd" else write_dot
        return write(outline, asked or direction_of(graph, graph.layout), colours).encode("utf-8")

    picture = Picture(outline, colours, asked, overlay)
    if format == "png":
        content = picture.png(width, height)
    elif format == "svg":
        content = picture.svg(width, height).encode("utf-8")
    else:
        content = interactive_page(outline, picture.svg(), colours, overlay).encode("utf-8")
    for warning in picture.warnings:
        (on_warning or warnings.warn)(warning)
    return content


def export(graph: Graph, path: str | os.PathLike[str], **options: Any) -> Path:
    """Writes the graph in the format that the path's extension names, with `render`'s options."""
    path = Path(path)
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise InputError(f"{path}: the name does not say which format to write. End it in one of {endings}.")
    content = as_python(graph, path).encode("utf-8") if format == "py" else render(graph, format, **options)
    write_bytes(path, content)
    return path
