"""Templates: Jinja text over a graph's channels. Values print as JSON, and an unknown name is an error."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from studio.errors import ExpressionError, did_you_mean
from studio.graph.expressions.meter import Meter
from studio.graph.expressions.operations import excerpt, explain
from studio.graph.fields import Json
from studio.graph.limits import MAX_TEMPLATE_LENGTH

_RESULT = "studio_result"


class _Template:
    """A compiled template. Jinja is imported on first use, so graphs without templates never pay for it."""

    def __init__(self, text: str, typed: bool) -> None:
        from jinja2 import TemplateSyntaxError, meta, nodes

        from studio.graph.expressions.sandbox import SANDBOX, Rewriter, meter

        self.text, self.typed = text, False
        token = meter.set(Meter())
        try:
            if len(text) > MAX_TEMPLATE_LENGTH:
                raise ExpressionError(f"It is longer than {MAX_TEMPLATE_LENGTH:,} characters.")
            tree = Rewriter().visit(SANDBOX.parse(text))
            match tree.body:
                case [nodes.Output(nodes=[value])] if typed and not isinstance(value, nodes.TemplateData):
                    tree.body = [nodes.Assign(nodes.Name(_RESULT, "store"), value, lineno=1)]
                    self.typed = True
            tree.set_environment(SANDBOX)
            self.names = frozenset(meta.find_undeclared_variables(tree))
            self.template = SANDBOX.from_string(tree)
        except TemplateSyntaxError as error:
            line = f" on line {error.lineno}" if "\n" in text.strip() else ""
            cause = (error.message or "").rstrip(".")
            raise ExpressionError(f"{excerpt(text)}: It is not a valid template{line}: {cause}.") from None
        except Exception as error:
            raise ExpressionError(f"{excerpt(text)}: {explain(error)}") from None
        finally:
            meter.reset(token)

    def render(self, values: Mapping[str, Any]) -> Json:
        from studio.graph.expressions.sandbox import SANDBOX, meter, plain

        known = {}
        for name in self.names:
            try:
                known[name] = values[name]
            except KeyError:
                known[name] = SANDBOX.undefined(f'"{name}" is not a channel.{did_you_mean(name, values)}')
        token = meter.set(Meter())
        try:
            if self.typed:
                return plain(getattr(self.template.make_module(known), _RESULT))
            return self.template.render(known)
        except Exception as error:
            raise ExpressionError(f"{excerpt(self.text)}: {explain(error)}") from None
        finally:
            meter.reset(token)


_compiled = lru_cache(maxsize=16_384)(_Template)


def _is_plain(text: str) -> bool:
    return "{{" not in text and "{%" not in text and "{#" not in text


def render(text: str, values: Mapping[str, Any]) -> str:
    return text if _is_plain(text) else str(_compiled(text, False).render(values))


def render_json(value: Json, values: Mapping[str, Any]) -> Json:
    """Render every string within `value`. One that is exactly `{{ x }}` keeps the type of `x`."""
    if isinstance(value, str):
        return value if _is_plain(value) else _compiled(value, True).render(values)
    if isinstance(value, Mapping):
        return {render(str(key), values): render_json(item, values) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [render_json(item, values) for item in value]
    return value


def template_names(text: str) -> frozenset[str]:
    """The names that a template reads. Raises `ExpressionError` if it is malformed."""
    return frozenset() if _is_plain(text) else _compiled(text, False).names


def templates_in(value: Json) -> Iterator[str]:
    """The strings that `render_json` would render."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from templates_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from templates_in(item)
