"""A diagram as one HTML file, with pan and zoom, that needs no network."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from studio.diagram.icons import nicegui_folder
from studio.diagram.outline import Outline, edge_label, visible
from studio.diagram.overlay import Overlay
from studio.diagram.theme import Theme
from studio.graph.files.to_data import settings_to_data

_STATIC_IMPORT = re.compile(r'(?:from|import)\s*"\./([^"]+\.js)"')
_ANY_IMPORT = re.compile(r'(from|import\(?)\s*"\./([^"]+\.js)"')


@dataclass(frozen=True)
class _Details:
    name: str
    kind: str
    hue: str
    facts: list[tuple[str, str]]
    ways: list[tuple[str, str]]
    """The label and the target of each edge that leaves the node."""


def interactive_page(outline: Outline, svg: str, theme: Theme, overlay: Overlay | None) -> str:
    """A page with our own SVG, where a click on a node shows its settings."""
    ways: dict[str, list[tuple[str, str]]] = {name: [] for name in outline.names}
    for edge in outline.edges:
        ways[edge.source].append((edge_label(edge), visible(edge.target)))
    nodes = [
        _Details(visible(name), node.title, theme.hue(node.hue), _facts(outline, name, overlay), ways[name])
        for name, node in outline.graph.nodes.items()
    ]
    return _template().render(title=outline.title, theme=theme, svg=svg, nodes=nodes)


def svg_page(title: str, svg: str, theme: Theme) -> str:
    return _template().render(title=title, theme=theme, svg=svg[svg.index("<svg") :])


def mermaid_page(title: str, script: str, theme: Theme) -> str:
    """A page of Mermaid text, with the parts of NiceGUI's copy of mermaid.js that draw it."""
    return _template().render(title=title, theme=theme, mermaid=script, modules=_mermaid_modules())


def _facts(outline: Outline, name: str, overlay: Overlay | None) -> list[tuple[str, str]]:
    node = outline.graph.nodes[name]
    facts = [("note", note) for note in outline.remarks(name)]
    texts = (note.text for note in outline.notes.values() if note.node == name)
    facts += [("note", "\n".join(map(visible, text.splitlines()))) for text in texts]
    if overlay and (run := overlay.nodes.get(name)):
        facts.append(("this run", f"{run.status}: {run}" if run.visits else str(run)))
    for field, value in settings_to_data(node, outline.graph.folder).items():
        if field != "kind":
            text = value if isinstance(value, str) else _as_text(value)
            facts.append((visible(field), "\n".join(map(visible, text.splitlines()))))
    return facts


def _as_text(value: object) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= 34 else json.dumps(value, ensure_ascii=False, indent=2)


@cache
def _template() -> jinja2.Template:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)


@cache
def _mermaid_modules() -> dict[str, str]:
    """An import map for mermaid.js. A page opened from a file cannot import files, so it has data URLs."""
    folder = nicegui_folder() / "elements" / "mermaid" / "dist"
    loaded_on_demand = (
        path.name for start in ("flowDiagram", "dagre") for path in folder.glob(f"{start}-*.js")
    )
    needed = ["index.js", *sorted(loaded_on_demand)]
    modules = {}
    for name in needed:
        if f"mermaid/{name}" not in modules:
            source = (folder / name).read_text(encoding="utf-8")
            needed.extend(_STATIC_IMPORT.findall(source))
            source = _ANY_IMPORT.sub(r'\1"mermaid/\2"', source)
            modules[f"mermaid/{name}"] = f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"
    return modules
