"""The public interface as a list of facts, one on a line. Run this to pin those that are new:

    python -m tests.compatibility.public

It removes no line, so a removal or an incompatible change keeps failing its test.
"""

import dataclasses
import inspect
from pathlib import Path
from unittest.mock import Mock

import typer
from fastapi import FastAPI
from pydantic import BaseModel
from starlette.testclient import TestClient

import studio
from studio import workflows
from studio.cli.main import app
from studio.sdk.options import CallOptions
from studio.web import hooks
from studio.web.api.app import ApiInFront
from studio.web.openai.routes import openai_app

PINNED = Path(__file__).with_name("public.txt")
# Reachable, but not in the manual, and so not promised.
_INTERNAL = {"role", "effective_reducer", "targets", "holds_files", "json_schema", "schema_class"}
_INTERNAL |= {"secret_variable", "takes"}
_PLAIN = (str, int, float, bool, type(None))


def _signature(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    spread = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    needed = [each.name for each in parameters if each.default is each.empty and each.kind not in spread]
    awaited = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    yield f"{name}({', '.join(needed)}){' is async' * awaited}"
    for place, each in enumerate(parameters, 1):
        default = f"={each.default!r}" if isinstance(each.default, _PLAIN) else ""
        where = f" in place {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        if each.name not in needed:
            yield f"{name} takes {spread.get(each.kind) or each.name}{default}{where}"


def _class(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("studio.")]
    yield from (f"{name} is a {base.__name__}" for base in ours[1:] if base.__name__ in studio.__all__)
    if issubclass(kind, BaseModel):
        for field, about in kind.model_fields.items():
            default = f"={about.default!r}" if isinstance(about.default, _PLAIN) else ""
            yield f"{name}.{field}{' is required' if about.is_required() else default}"
    elif dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind) if field.name[0] != "_")
    if any("__init__" in vars(base) for base in ours) and not issubclass(kind, BaseModel):
        yield from _signature(name, kind.__init__)
    for member in {member for base in ours for member in vars(base)} - _INTERNAL:
        if not member.startswith(("_", "model_")) or member in ("__enter__", "__or__", "__and__"):
            value = getattr(kind, member, None)
            yield from (
                _signature(f"{name}.{member}", value) if inspect.isroutine(value) else [f"{name}.{member}"]
            )


def _python():
    yield from (f"studio.GraphRunner option {field.name}" for field in dataclasses.fields(CallOptions))
    for module in (studio, workflows):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            yield f"{name} = {value!r}" if isinstance(value, _PLAIN) else name
            if inspect.isclass(value):
                yield from _class(name, value)
            elif callable(value):
                yield from _signature(name, value)


def _command(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for count in range(len(arguments) + 1):  # each way to call it, so that an argument may become optional
        given = (each for each in command.params if each.required or each in arguments[:count])
        yield " ".join([name, *(each.name.upper() for each in given)])
    yield from (f"{name} takes {each.name.upper()} in place {at}" for at, each in enumerate(arguments, 1))
    for each in command.params:
        if each not in arguments:
            value = "" if each.is_flag else " VALUE..." if each.multiple else " VALUE"
            yield from (f"{name} {flag}{value}" for flag in (*each.opts, *each.secondary_opts))
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def _fields(schema, schemas, within=""):
    """The dotted name of each field, and whether it is required."""
    if "$ref" in schema:
        schemas = dict(schemas)
        schema = schemas.pop(schema["$ref"].rpartition("/")[2], {})  # one that holds itself is listed once
    for inner in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _fields(inner, schemas, within)
    for name, inner in schema.get("properties", {}).items():
        yield within + name, name in schema.get("required", ())
        yield from _fields(inner, schemas, f"{within}{name}.")


def _http():
    document = TestClient(ApiInFront(None, None)).get("/api/openapi.json").json()

    def fields(part):
        schema = part.get("content", {}).get("application/json", {}).get("schema", {})
        return dict(_fields(schema, document["components"]["schemas"]))

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            given = [each for each in operation.get("parameters", ()) if each["in"] != "path"]
            takes = {each["name"]: each.get("required") for each in given} | fields(
                operation.get("requestBody", {})
            )
            yield " ".join([route, *(f"needs {name}" for name in takes if takes[name])])
            yield from (f"{route} takes {name}" for name in takes)
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    yield from (f"{route} gives {name}" for name in fields(response))


def _for_other_programs():
    """The routes whose bodies are another's standard."""
    webhooks = FastAPI(openapi_url=None)
    hooks.register(webhooks, None)
    for route in (*webhooks.routes, *openai_app(Mock()).routes):
        yield from (f"{method} {route.path_format}" for method in route.methods - {"HEAD"})


def facts():
    return {*_python(), *_command("$ studio", typer.main.get_command(app)), *_http(), *_for_other_programs()}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    PINNED.write_text(
        "".join(f"{fact}\n" for fact in sorted(pinned() | facts())), encoding="utf-8", newline="\n"
    )
