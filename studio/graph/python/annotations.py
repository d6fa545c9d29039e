"""Reading the signatures of users' functions, whose annotations may name what only a type checker imports."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from typing_extensions import get_type_hints


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A function's signature, with undefined names in annotations left as text or as `ForwardRef`s."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def type_of(annotation: object, function: Callable[..., Any]) -> Any:
    """The type that one of the function's annotations stands for. Raises `NameError` if it is undefined."""
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    module = inspect.getmodule(function)
    names = getattr(function, "__globals__", vars(module) if module else {})
    variables = {each.__name__: each for each in getattr(function, "__type_params__", ())}
    alone = SimpleNamespace(__annotations__={"it": annotation})
    return get_type_hints(alone, names, variables, include_extras=True)["it"]
