"""The JSON Schemas of graph files and eval files. Text editors complete and check by them."""

from __future__ import annotations

from functools import cache
from typing import Any

from pydantic import BaseModel, create_model

from studio.graph.agent import Agent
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
    events = definitions["Notify"]["properties"]["on"]
    events["anyOf"] = [{"type": events.pop("type"), "items": events["items"]}, events.pop("items")]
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


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _mapping(description: str, each: Any) -> dict[str, Any]:
    return {"type": ["object", "null"], "description": description, "additionalProperties": each}


@cache
def eval_schema() -> dict[str, Any]:
    agent, text = _tidy(Agent.model_json_schema()), {"type": "string"}
    definitions = agent.pop("$defs")
    answer = {"anyOf": [_NAME, _object([], choice=_NAME, value={}, updates={"type": "object"}, comment=text)]}
    outcome = {
        "expected": {"description": "What the checks read as `expected`."},
        "answers": _mapping(
            "The answer to each node's pauses, or a list of answers for one pause after another.",
            {"anyOf": [answer, {"type": "array", "items": answer}]},
        ),
    }
    rows = {"type": "string", "description": "A CSV, JSONL or Excel file, with a row for each case."}
    case = _object([], name=_NAME, input=_mapping("The value of each channel.", {}), **outcome)
    amendment = _object(
        ["row"], row=_NAME | {"description": "The name of a case in a file of rows."}, **outcome
    )
    checks = [text, _object(["judge", "rubric"], judge=text, rubric=text), _object(["call"], call=text)]
    schema = _object(
        ["graph"],
        **{"$schema": text},
        graph=text | {"description": "A graph file, or file.py:name."},
        description=text,
        cases={"anyOf": [rows, {"type": "array", "items": {"anyOf": [rows, case, amendment]}}]},
        checks=_mapping("Each is an expression, a judge or a function.", {"anyOf": checks}),
        min=_mapping("The least mean of each check.", {"type": "number", "minimum": 0, "maximum": 1}),
        agents=_mapping("The judges.", agent),
        variants=_mapping("Each is merged over the graph.", {"type": ["object", "null"]}),
    )
    return {"$schema": _DIALECT, "title": "Graph Studio eval", **schema, "$defs": definitions}
