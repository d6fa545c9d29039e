"""A graph in another format. The editor, the command line, the HTTP API and Python all come through here."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from studio.diagram.slide import slide_size
from studio.diagram.theme import theme_named
from studio.errors import InputError
from studio.graph.kinds import SubgraphNode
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
PICTURES = ("svg", "png", "html")

_LEGIBLE_ON_A_SLIDE = 8 / 1080  # of its height


@dataclass(frozen=True)
class Drawing:
    content: bytes
    warnings: Sequence[str] = ()
    size: tuple[int, int] | None = None
    """Of an SVG or a PNG, in pixels."""
    smallest_text: float | None = None
    """Likewise."""


def render(
    graph: Graph, format: str, *, on_warning: Callable[[str], object] | None = None, **options: Any
) -> bytes:
    """The content of what `draw` gives.

    `on_warning` is told of text that the picture cannot show; without it, Python's warnings are.
    """
    drawing = draw(graph, format, **options)
    for warning in drawing.warnings:
        (on_warning or warnings.warn)(warning)
    return drawing.content


def draw(
    graph: Graph,
    format: str,
    *,
    theme: str = "light",
    direction: str | None = None,
    width: int | None = None,
    height: int | None = None,
    slide: bool = False,
    notes: bool = True,
    overlay: Overlay | None = None,
) -> Drawing:
    """The graph in one of the `FORMATS`. Python code is written to be saved beside the graph's file."""
    if format not in FORMATS:
        raise InputError(f'"{format}" is not a format to export to. Use one of {", ".join(FORMATS)}.')
    colours = theme_named(theme)
    asked = None if direction is None else as_direction(direction)
    for name, side in (("width", width), ("height", height)):
        if side is not None and (not isinstance(side, int) or isinstance(side, bool) or side < 1):
            raise InputError(f"The {name} of a picture is a whole number of pixels, 1 or more, not {side!r}.")
    if slide and format not in PICTURES:
        raise InputError(f"Only a picture can be fitted to a slide. Export to {', '.join(PICTURES)}.")
    graph = graph if notes else _without_notes(graph)
    if format == "py":
        return Drawing(as_python(graph).encode("utf-8"))

    outline = Outline(graph, overlay.edges if overlay else ())
    if format in ("mmd", "dot"):
        write = write_mermaid if format == "mmd" else write_dot
        return Drawing(write(outline, asked or direction_of(graph, graph.layout), colours).encode("utf-8"))

    shape = None
    if slide:
        width, height = slide_size(width, height)
        shape = width / height
    picture = Picture(outline, colours, asked, overlay, shape)
    if format == "html":
        page = interactive_page(outline, picture.svg(), colours, overlay)
        return Drawing(page.encode("utf-8"), picture.warnings)
    if format == "png":
        content, size = picture.png(width, height), picture.png_size(width, height)
    else:
        content, size = picture.svg(width, height).encode("utf-8"), picture.svg_size(width, height)
    said, smallest = picture.warnings, picture.smallest_text(*size)
    if slide and smallest / size[1] < _LEGIBLE_ON_A_SLIDE:
        said.append("The graph is too large to be read on a slide. Move parts of it into subgraphs.")
    return Drawing(content, said, size, smallest)


def _without_notes(graph: Graph) -> Graph:
    inline = {
        name: node.model_copy(update={"graph": _without_notes(node.graph)})
        for name, node in graph.nodes.items()
        if isinstance(node, SubgraphNode) and isinstance(node.graph, Graph)
    }
    return graph.model_copy(update={"notes": {}, "nodes": graph.nodes | inline})


def export(graph: Graph, path: str | os.PathLike[str], **options: Any) -> Path:
    """Writes the graph in the format that the path's extension names, with `render`'s options."""
    path = Path(path)
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise InputError(f"{path}: the name does not say which format to write. End it in one of {endings}.")
    if format == "py" and not options.get("slide"):
        content = as_python(graph if options.get("notes", True) else _without_notes(graph), path).encode(
            "utf-8"
        )
    else:
        content = render(graph, format, **options)
    write_bytes(path, content)
    return path
