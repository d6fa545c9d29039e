"""The JSON Schema of a graph file, made from the model's classes. Text editors complete and check by it."""

from __future__ import annotations

from functools import cache
from typing import Any

from pydantic import BaseModel, create_model

from studio.graph.fields import RESERVED
from studio.graph.kinds import KINDS
from studio.graph.model import FORMAT, Graph

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# YAML reads `route: true` and `to: 404` as a boolean and a number, and the loader takes them as text.
_NAME = {"type": ["string", "number", "boolean"]}


def _tidy(part: Any) -> Any:
    """A schema without the titles and null defaults that pydantic adds, which clutter completions."""
    if isinstance(part, list):
        return list(map(_tidy, part))
    if not isinstance(part, dict):
        return part
    noise = {
        key for key, kind in (("title", str), ("default", type(None))) if isinstance(part.get(key, 0), kind)
    }
    return {key: _tidy(value) for key, value in part.items() if key not in noise}


@cache
def graph_schema() -> dict[str, Any]:
    fields: dict[str, Any] = {f"{kind}_node": (node, ...) for kind, node in KINDS.items()}
    everything: type[BaseModel] = create_model("Everything", graph=(Graph, ...), **fields)
    definitions = _tidy(everything.model_json_schema()["$defs"])
    for name in ("from", "to", "route"):
        definitions["Edge"]["properties"][name] = _NAME
    definitions["ApprovalNode"]["properties"]["choices"]["items"] = _NAME
    definitions["SubgraphNode"]["properties"]["graph"]["type"] = ["string", "object"]
    definitions["Node"] = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": kind}}},
                "then": {"$ref": f"#/$defs/{node.__name__}"},
            }
            for kind, node in KINDS.items()
        ],
    }
    graph = definitions.pop("Graph")
    graph["properties"] |= {
        "$schema": {"type": "string"},
        "format": {"const": FORMAT},
        "nodes": {
            "type": "object",
            "propertyNames": {"not": {"enum": sorted(RESERVED)}},
            "additionalProperties": {"$ref": "#/$defs/Node"},
        },
    }
    return {"$schema": _DIALECT, "title": "Graph Studio graph", **graph, "$defs": definitions}
