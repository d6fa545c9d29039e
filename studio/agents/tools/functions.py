"""A Python function as a tool: described by its signature, and called with arguments that fit it."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable, Callable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from studio.agents.exchange import ToolSpec, as_text
from studio.agents.schemas import describe
from studio.agents.tools.names import tool_name
from studio.agents.tools.ready import Arguments, BadCall, ReadyTool, ToolWork
from studio.agents.tools.results import as_data, gathered
from studio.engine.background import call_off_loop
from studio.errors import AgentError
from studio.graph.agent import Tool
from studio.graph.fields import Json
from studio.graph.python.annotations import signature_of, type_of

CONTEXT = "ctx"


def function_tool(function: Callable[..., Any], settings: Tool) -> ReadyTool:
    tool = _FunctionTool(function)
    return ReadyTool(tool.spec, settings, tool.bind, tool.name, tool.checked)


class _FunctionTool:
    def __init__(self, function: Callable[..., Any]) -> None:
        from pydantic_ai import exceptions, tools

        original = function.func if isinstance(function, partial) else function
        self.name = getattr(original, "__name__", type(original).__name__)
        self._function, self._parameters = function, signature_of(function).parameters
        try:
            self._schema = tools.Tool(
                _stub_for_model(function, original, self.name), name=tool_name(self.name), takes_ctx=False
            ).function_schema
        except (PydanticUserError, exceptions.UserError, NameError) as error:
            reason = str(error).splitlines()[0]
            raise AgentError(
                f'The parameters of the tool "{self.name}" cannot be described as JSON: {reason}'
            ) from None
        self.spec = ToolSpec(tool_name(self.name), self._schema.description, self._schema.json_schema)

    def bind(self, arguments: Arguments) -> ToolWork:
        return partial(self._call, self._values(arguments))

    def checked(self, arguments: Arguments) -> Arguments:
        values = self._values(arguments)
        if (only := self._schema.single_arg_name) is not None:  # the model was offered its fields
            values = values[only]
        dumped = _with_numbers(TypeAdapter(Any).dump_python(values, by_alias=True))
        aliases = {name: alias for alias, name in self._schema.parameter_names.items()}
        data = from_json(to_json(dumped, fallback=str, inf_nan_mode="strings"))
        return {aliases.get(name, name): value for name, value in data.items()}

    def _values(self, arguments: Arguments) -> dict[str, Any]:
        try:
            values: dict[str, Any] = self._schema.validator.validate_json(as_text(arguments))
        except ValidationError as error:
            raise BadCall(f"The arguments do not fit ({describe(error)}).") from None
        except Exception as error:  # from a validator of the user's
            raise BadCall(f"The arguments do not fit ({type(error).__name__}: {error}).") from None
        for name in values.keys() & _hidden(self._function):  # `**kwargs` would let it through
            raise BadCall(f'The arguments do not fit (there is no parameter "{name}").')
        return values

    async def _call(self, values: dict[str, Any], context: Callable[[], object]) -> Json:
        named = {**values, **({CONTEXT: context()} if CONTEXT in self._parameters else {})}
        call = partial(self._function, *self._take_positional(named), **named)
        if inspect.iscoroutinefunction(self._function):
            result = await call()
        else:
            result = await call_off_loop(lambda: _read_in_its_thread(call()))
        return await gathered(result) if isinstance(result, AsyncIterable) else result

    def _take_positional(self, named: dict[str, Any]) -> list[Any]:
        """Take out the values that cannot be passed by name."""
        parameters, taken = self._parameters.values(), []
        has_star = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        for each in parameters:
            if each.kind is each.VAR_POSITIONAL:
                taken += named.pop(each.name, [])
            elif each.kind is each.POSITIONAL_ONLY or (has_star and each.kind is each.POSITIONAL_OR_KEYWORD):
                taken.append(named.pop(each.name, each.default))
        return taken


def _read_in_its_thread(result: object) -> object:
    """A generator's body would block the event loop, and a SQLite cursor serves only one thread."""
    return result if inspect.isawaitable(result) or isinstance(result, AsyncIterable) else as_data(result)


def _with_numbers(value: Any) -> Any:
    """JSON would make text of a `Decimal`, which `when` could not compare. Whole numbers stay whole."""
    if isinstance(value, Mapping):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_with_numbers(item) for item in value]
    if not isinstance(value, Decimal | float):
        return value
    number = float(value)
    return int(value) if number.is_integer() and abs(number) < 2**53 else number


def _hidden(function: Callable[..., Any]) -> set[str]:
    return {CONTEXT, *(function.keywords if isinstance(function, partial) else ())}


def _stub_for_model(
    function: Callable[..., Any], original: Callable[..., Any], name: str
) -> Callable[..., Any]:
    """The function as the model sees it: without `ctx`, and without what a `partial` has fixed."""
    hidden = _hidden(function)
    parameters = signature_of(function).parameters.values()
    shown = [_typed(part, function, name) for part in parameters if part.name not in hidden]

    def stub() -> None: ...

    stub.__doc__ = original.__doc__
    stub.__module__ = original.__module__
    stub.__annotations__ = {part.name: part.annotation for part in shown if part.annotation is not part.empty}
    vars(stub).update(__signature__=inspect.Signature(shown))
    return stub


def _typed(parameter: inspect.Parameter, function: Callable[..., Any], name: str) -> inspect.Parameter:
    try:
        return parameter.replace(annotation=type_of(parameter.annotation, function))
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise AgentError(
            f'The type of the parameter "{parameter.name}" of the tool "{name}" cannot be read: {error}. '
            "The model has to be told it, so import it at the top of the module, outside `if TYPE_CHECKING:`."
        ) from None
