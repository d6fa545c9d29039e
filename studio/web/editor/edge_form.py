"""An edge's settings. An edge has no name, so the form follows it by its value."""

from __future__ import annotations

from studio.errors import Problem
from studio.graph import edits
from studio.graph.fields import END, START, Json
from studio.graph.model import Edge
from studio.graph.offered_routes import offered_routes
from studio.web.editor.context import EditorContext
from studio.web.editor.form import GeneralProblems, form, form_button
from studio.web.forms.control import Binding, Control
from studio.web.forms.inputs import SelectInput, name_input

_KINDS = {
    "plain": "When it succeeds",
    "error": "When it fails",
    "timeout": "When it runs out of time",
    "jump": "When its code jumps there",
}


class EdgeForm:
    def __init__(self, context: EditorContext, edge: Edge) -> None:
        self._context, self.edge = context, edge
        with form(context):
            GeneralProblems(context, self._is_here)
            self._end("source", "From", START)
            self._end("target", "To", END)
            Control(self._bind("kind"), "Followed", lambda label: SelectInput(label, lambda: _KINDS, "plain"))
            Control(
                self._bind("route"),
                "Route",
                name_input(words=self._routes, default="always"),
                'Followed only when the node picks this route. "default" takes those with no edge.',
                until_done=True,
            )
            form_button("Delete edge", lambda: context.apply(edits.Remove(edges=[self.edge])), "delete")

    def _end(self, attribute: str, label: str, pill: str) -> None:
        def options() -> dict[str, str]:
            return {name: name for name in (pill, *self._context.graph.nodes)}

        Control(self._bind(attribute), label, lambda label: SelectInput(label, options))

    def _bind(self, attribute: str) -> Binding:
        async def put(value: Json) -> None:
            changes = {attribute: value}
            if value is not None and attribute == "route":
                changes["kind"] = "plain"
            elif attribute == "kind" and value != "plain":
                changes["route"] = None
            if (edge := self.edge.model_copy(update=changes)) != self.edge:
                self._context.apply(edits.Reconnect(self.edge, edge))
                self.edge = edge

        return Binding(self._context.studio.drafts, lambda: getattr(self.edge, attribute), put)

    def _is_here(self, problem: Problem) -> bool:
        return problem.edge is not None and self._context.graph.edges[problem.edge :][:1] == [self.edge]

    def _routes(self) -> tuple[str, ...]:
        if (node := self._context.graph.nodes.get(self.edge.source)) is None:
            return ()
        routes = node.routes()
        return (*offered_routes(self._context.graph, node), "default") if routes is None else routes
