"""Which types each node of a typed graph reads."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from studio.engine.typed.codec import Codec
from studio.engine.typed.state import Types
from studio.errors import GraphError
from studio.graph.channels import ClassChannel
from studio.graph.kinds import MapNode
from studio.graph.model import Graph
from studio.graph.python.annotations import signature_of, type_of
from studio.graph.structure import Structure


def types_of(graph: Graph) -> Types | None:
    if graph.typed is None:
        return None
    typed = {name: it for name, it in graph.state.items() if isinstance(it, ClassChannel) and it.codec}
    if graph.state and not typed:
        raise GraphError("The state's class exists only in the script that built this graph. Run that again.")
    collecting = frozenset(name for name, it in typed.items() if it.effective_reducer != "replace")
    owner = next((it.owner for it in typed.values()), None)
    return Types({name: it.codec for name, it in typed.items()}, collecting, owner)


def types_within(control: str | None, graph: Graph, structure: Structure, types: Types) -> Types:
    """The types in the body of a control node: a map's variable has that of the list's items."""
    if control is None:
        return types
    types, node = types_within(structure.owner[control], graph, structure, types), graph.nodes[control]
    if not isinstance(node, MapNode):
        return types
    codecs = {name: codec for name, codec in types.codecs.items() if name != node.as_}
    if codec := item_codec(node, graph, types):
        codecs[node.as_] = codec
    return Types(codecs, types.collecting, types.owner)


def item_codec(node: MapNode, graph: Graph, types: Types) -> Codec | None:
    """From the variable's own field, the channel that `over` names, or its function's return type."""
    if node.as_ in graph.state:
        return types.codecs[node.as_]
    whole = types.codecs.get(node.over.strip()) if isinstance(node.over, str) else annotated(node.over, None)
    return whole.unconstrained.item if whole else None


def annotated(function: Any, place: int | None) -> Codec | None:
    """The codec for the annotation of a parameter, or else of the result, if pydantic can read it."""
    with suppress(Exception):
        signature = signature_of(function)
        parameters = list(signature.parameters.values())
        annotation = signature.return_annotation if place is None else parameters[place].annotation
        if annotation is not signature.empty and (hint := type_of(annotation, function)) not in (Any, object):
            return Codec(hint)
    return None
