"""The buttons under a schema that make its node route on one of its choices."""

from __future__ import annotations

from functools import partial

from studio.graph import edits
from studio.graph.offered_routes import routers_for
from studio.web.editor.context import EditorContext, PartRef
from studio.web.kit.buttons import Action

_MOST = 4


def route_offers(context: EditorContext, part_ref: PartRef) -> dict[str, Action]:
    node = context.graph.nodes[part_ref.name]
    routers = routers_for(context.graph, node) if getattr(node, "router", None) is None else {}
    return {
        f'Route on "{field}"': partial(context.apply, edits.UpdateNode(part_ref.name, {"router": router}))
        for field, router in list(routers.items())[:_MOST]
    }
