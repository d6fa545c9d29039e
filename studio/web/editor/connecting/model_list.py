"""A searchable list of models with their prices, which also takes a name that it does not have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal

from nicegui import ui
from nicegui.events import GenericEventArguments

from studio.agents.choosing.catalog import Listed


class ModelList(ui.element, component="model_list.js"):
    def __init__(self, on_change: Callable[[], object]) -> None:
        super().__init__()
        self._on_change, self._name = on_change, ""
        self.names: list[str] = []
        self.props.update(given="", stamp=0)
        self.show([], "")
        self.on("name", self._named)

    @property
    def value(self) -> str:
        return self._name

    @value.setter
    def value(self, name: str) -> None:
        self._name = name
        self.props.update(given=name, stamp=self.props["stamp"] + 1)

    def show(self, models: Sequence[Listed], empty: str = "") -> None:
        """`empty` is what it says while there are none."""
        self.names = [model.name for model in models]
        has_prices = any(model.input is not None for model in models)
        rows = [[model.name, _prices(model) if has_prices else ""] for model in models]
        heading = "Input / output, for a million tokens" if has_prices else ""
        self.props.update(models=rows, empty=empty, heading=heading)

    def focus(self) -> None:
        self.run_method("focus")

    def _named(self, event: GenericEventArguments) -> None:
        self._name = str(event.args).strip()
        self._on_change()


def _prices(model: Listed) -> str:
    if model.input is None or model.output is None:
        return "price unknown"
    return f"{_dollars(model.input)} / {_dollars(model.output)}" if model.input or model.output else "free"


def _dollars(amount: Decimal) -> str:
    return f"${amount:,.2f}" if amount == round(amount, 2) else f"${amount:,.3f}"
