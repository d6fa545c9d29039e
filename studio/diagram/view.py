"""A diagram to look at: in a notebook's output, or in a browser."""

from __future__ import annotations

import tempfile
import webbrowser
from dataclasses import dataclass
from html import escape
from pathlib import Path

from studio.diagram.dot import write_dot
from studio.diagram.graphviz import run_dot
from studio.diagram.mermaid import write_mermaid
from studio.diagram.outline import Outline
from studio.diagram.page import interactive_page, mermaid_page, svg_page
from studio.diagram.picture import Picture
from studio.diagram.theme import LIGHT
from studio.errors import InputError, StudioError
from studio.graph.model import Graph


@dataclass(frozen=True, repr=False)
class View:
    engine: str
    source: str
    """The DOT text, the Mermaid text or the SVG that is shown."""
    html: str
    """A whole page, which needs no other file and no network."""
    _svg: str | None = None

    def show(self) -> Path:
        """Opens the diagram in a browser, and returns the file that holds it."""
        with tempfile.NamedTemporaryFile(prefix="graph-", suffix=".html", delete=False) as file:
            file.write(self.html.encode("utf-8"))
        path = Path(file.name)
        if not webbrowser.open(path.as_uri()):
            raise StudioError(f"No browser could be started. Open {path} in one.")
        return path

    def _repr_svg_(self) -> str | None:
        return self._svg

    def _repr_html_(self) -> str | None:
        if self._svg:
            return None
        # A frame keeps the page's styles, scripts and keys apart from the notebook's.
        look = (
            f"width:100%;height:560px;box-sizing:border-box;border:1px solid {LIGHT.border};border-radius:8px"
        )
        page = escape(self.html)
        return f'<iframe title="Graph" sandbox="allow-scripts" style="{look}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        return f"<{self.engine} diagram: call .show() to open it in a browser>"


def visualize(graph: Graph, engine: str = "dot") -> View:
    """The graph as Graphviz draws it (`dot`), as Mermaid does, or as an interactive page (`visnetwork`)."""
    outline = Outline(graph)
    match engine:
        case "dot":
            source = write_dot(outline, "TD", LIGHT)
            svg = run_dot(source, "svg")
            return View(engine, source, svg_page(outline.title, svg, LIGHT), svg)
        case "mermaid":
            source = write_mermaid(outline, "TD", LIGHT)
            return View(engine, source, mermaid_page(outline.title, source, LIGHT))
        case "visnetwork":
            source = Picture(outline, LIGHT, None, None).svg()
            return View(engine, source, interactive_page(outline, source, LIGHT, None))
    raise InputError(f'"{engine}" is not a diagram engine. Use dot, mermaid or visnetwork.')
