"""The left panel: every kind of node and the project's functions, to drag or click onto the canvas."""

from __future__ import annotations

from inspect import getdoc
from itertools import groupby

from studio.graph.kinds import KINDS, FunctionNode
from studio.service.workspace.python_files import ProjectFunction
from studio.web.canvas import Canvas, make_draggable
from studio.web.canvas.recipes import NOTE, TRIGGERS
from studio.web.editor.context import EditorContext
from studio.web.kit import Text, fold, tag, tile

_MOST_FUNCTIONS = 200  # The search offers them all.
# The second click of a double click adds nothing, and leaves the focus where the first has put it.
_FIRST_CLICK = "(event) => event.detail < 2 && emit()"
_KEEP_FOCUS = "(event) => event.detail > 1 && event.preventDefault()"


class Palette:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._functions: object = []
        with tag("aside", "s-palette", aria_label="Palette") as self.panel:
            with tag("button", "s-input s-search s-row", type="button").on("click", canvas.search, args=[]):
                Text("Search nodes", "s-grow", tag="span")
                Text("/", tag="kbd", aria_hidden="true")
            with tag("fieldset", "s-form", disabled=False) as self._items:
                for section, kinds in groupby(KINDS.items(), lambda item: item[1].section):
                    Text(section, "s-section", tag="h2")
                    for name, kind in kinds:
                        self._item(kind.icon, kind.hue, kind.title, getdoc(kind) or "", name)
                self._item(NOTE["icon"], NOTE["hue"], NOTE["title"], NOTE["hint"], "note")
                Text("Triggers", "s-section", tag="h2")
                for name, look in TRIGGERS.items():
                    self._item(look["icon"], look["hue"], look["title"], look["hint"], "trigger", name)
                self._project = tag("div")

    def follow(self, context: EditorContext) -> None:
        if self._items.props["disabled"] == context.is_editable:
            self._items.props["disabled"] = not context.is_editable
        functions = context.info.functions[:_MOST_FUNCTIONS]
        if (shown := [(each.ref, each.summary, each.parameters) for each in functions]) == self._functions:
            return
        self._functions = shown
        called = {node.call for node in context.graph.nodes.values() if type(node) is FunctionNode}
        # Tools and other small functions have one parameter too, but seldom call it `state`.
        likely = [
            each
            for each in functions
            if each.ref in called or ("/" not in each.ref and "state" in each.parameters[0])
        ]
        with self._project.clear():
            self._files(likely)
            if others := [each for each in functions if each not in likely]:
                with fold("More functions"), tag("div"):
                    self._files(others)

    def _files(self, functions: list[ProjectFunction]) -> None:
        for file, within in groupby(functions, lambda function: function.ref.rpartition(":")[0]):
            Text(file, "s-section s-file s-clip", tag="h2", title=file)
            for function in within:
                hint = function.summary or function.ref
                look = FunctionNode.icon, FunctionNode.hue
                self._item(*look, function.name, hint, "function", function.name, call=function.ref)

    def _item(
        self, icon: str, hue: str, title: str, hint: str, kind: str, name: str | None = None, **fields: str
    ) -> None:
        with tag(
            "button", "s-palette-item s-row", type="button", title=hint, aria_label=f"Add {title}"
        ) as item:
            tile(icon, hue)
            Text(title, "s-clip", tag="span")
        item.on("click", lambda: self._canvas.add(kind, name, **fields), js_handler=_FIRST_CLICK)
        item.on("mousedown", js_handler=_KEEP_FOCUS)
        make_draggable(item, kind, name, **fields)
