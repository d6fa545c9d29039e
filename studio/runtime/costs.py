"""Cost reports: the ledger grouped and summed exactly. A sum with an unknown cost in it is unknown."""

from __future__ import annotations

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from studio.engine.node_api import REUSED
from studio.errors import InputError, StudioError, did_you_mean, install_advice
from studio.graph.agent import SCRIPTED
from studio.store import ledger, rows
from studio.store.database import Database
from studio.store.ledger import Entry
from studio.text.spreadsheet import escape_formulas
from studio.text.wording import counted, price

if TYPE_CHECKING:
    from rich.console import Group
    from rich.table import Table

GROUPINGS = {
    "agent": ("agent", "provider", "model"),
    "model": ("provider", "model"),
    **{name: (name,) for name in ("node", "thread", "day", "graph", "outcome")},
}
STAND_IN_NOTE = "Scripted models are stand-ins: their tokens are estimates, at example prices."

_TOKENS = ("input_tokens", "cached_tokens", "output_tokens")
_MEASURES = (
    "calls",
    *_TOKENS,
    "cost",
    "known_cost",
    "unpriced_calls",
    "stand_in",
    "example_cost",
    "dropped_calls",
)


def cost_report(
    database: Database, thread_id: str | None = None, by: str | Sequence[str] = ("agent",)
) -> CostReport:
    """What one thread cost, or all of them."""
    with database.read() as connection:
        entries = ledger.entries(connection, thread_id)
        if thread_id is not None and not entries:
            rows.require(connection, thread_id)
    return CostReport(entries, by)


def why_unknown(unpriced: int, dropped: int) -> list[str]:
    """A sentence for each reason that calls have no cost. The `dropped` are among the `unpriced`."""
    reasons = (
        (unpriced - dropped, "call", "the model has no known price, or reported no usage."),
        (dropped, "dropped call", "the request ended before its usage was reported, but may be billed."),
    )
    return [f"The cost of {counted(count, noun)} is unknown: {why}" for count, noun, why in reasons if count]


class CostReport:
    """`rows` and `total` are what was spent. What a fork took over from its parent is in `inherited`.

    Their costs are what a budget counts, example prices included. Tables to be summed keep those apart.
    """

    def __init__(self, entries: Iterable[Entry], by: str | Sequence[str] = ("agent",)) -> None:
        self.by = (by,) if isinstance(by, str) else tuple(by)
        for name in self.by:
            if name not in GROUPINGS:
                hint = did_you_mean(str(name), GROUPINGS) or f" Use one of {', '.join(GROUPINGS)}."
                raise InputError(f'Costs cannot be grouped by "{name}".{hint}')
        self._keys = tuple(dict.fromkeys(key for name in self.by for key in GROUPINGS[name]))
        own: list[Entry] = []
        taken_over: list[Entry] = []
        groups: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in entries:
            (taken_over if entry.inherited else own).append(entry)
        for entry in own:
            groups[tuple(_key(entry, key) for key in self._keys)].append(entry)
        self.rows = [dict(zip(self._keys, key, strict=True)) | _sums(group) for key, group in groups.items()]
        self._sums = _sums(own)
        self._reused = sum(entry.outcome == REUSED for entry in own)
        self.total: Decimal | None = self._sums["cost"]
        self.known_total: Decimal = self._sums["known_cost"]
        self.unpriced_calls: int = self._sums["unpriced_calls"]
        self.example_total: Decimal = self._sums["example_cost"]
        self.inherited = (
            CostReport([replace(entry, inherited=False) for entry in taken_over], by) if taken_over else None
        )

    def to_dict(self) -> dict[str, Any]:
        """JSON values. Costs are numbers of US dollars, and `null` where unknown."""
        return {
            "by": list(self.by),
            "rows": [{key: _number(value) for key, value in row.items()} for row in self.rows],
            "total": _number(self.total),
            "known_total": _number(self.known_total),
            "example_total": _number(self.example_total),
            "unpriced_calls": self.unpriced_calls,
            "inherited": self.inherited and self.inherited.to_dict(),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=2)

    def to_csv(self) -> str:
        """The rows, with exact costs of real money. No cell can act as a spreadsheet formula."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow((*self._keys, *_MEASURES))
        writer.writerows(map(_cell, _real_money(row).values()) for row in self.rows)
        return text.getvalue()

    def to_pandas(self) -> Any:
        """The rows, as in the CSV, with floats. An unknown cost is NaN, which pandas skips in a sum."""
        try:
            import pandas  # type: ignore[import-untyped, unused-ignore]
        except ImportError:
            raise StudioError(f"A data frame needs an extra. {install_advice('pandas')}") from None
        table = [[*map(_number, _real_money(row).values())] for row in self.rows]
        frame = pandas.DataFrame(table, columns=[*self._keys, *_MEASURES])
        return frame.astype({"cost": float, "known_cost": float, "example_cost": float})

    def notes(self) -> list[str]:
        """What a reader of the figures must be told."""
        notes = why_unknown(self.unpriced_calls, self._sums["dropped_calls"])
        if self._reused:
            were = "was" if self._reused == 1 else "were"
            notes.append(f"{counted(self._reused, 'call')} {were} reused from recordings, at no cost.")
        if self.inherited:
            notes.append(
                f"This fork also inherited calls, paid for by its parent: {_shown(self.inherited._sums)}."
            )
        if self._sums["stand_in"] or (self.inherited and self.inherited._sums["stand_in"]):
            notes.append(STAND_IN_NOTE)
        return notes

    def __rich__(self) -> Group:
        from rich.console import Group
        from rich.text import Text

        figures = self._table() if self.rows else Text("No model calls.")
        return Group(figures, *(Text(note, style="dim") for note in self.notes()))

    def _table(self) -> Table:
        from rich import box
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE, show_edge=False, pad_edge=False, show_footer=True)
        for number, key in enumerate(self._keys):
            table.add_column(key.capitalize(), "" if number else "Total", overflow="fold")
        for title, total in zip(
            ("Calls", "Input", "Cached", "Output", "Cost"), _figures(self._sums), strict=True
        ):
            table.add_column(title, total, justify="right", no_wrap=True)
        for row in self.rows:
            names = ("stand-in" if key == "model" and row["stand_in"] else row[key] for key in self._keys)
            table.add_row(*(Text(_printable(name)) for name in names), *_figures(row))
        return table

    def __str__(self) -> str:
        from rich.console import Console

        text = io.StringIO()
        Console(file=text, width=200, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    __repr__ = __str__


def _key(entry: Entry, key: str) -> str:
    return date.fromtimestamp(entry.time).isoformat() if key == "day" else str(getattr(entry, key))


def _sums(entries: Sequence[Entry]) -> dict[str, Any]:
    known = _trimmed(ledger.known_cost(entries))
    unpriced = sum(entry.cost is None for entry in entries)
    return {
        "calls": len(entries),
        **{name: sum(getattr(entry, name) for entry in entries) for name in _TOKENS},
        "cost": None if unpriced else known,
        "known_cost": known,
        "unpriced_calls": unpriced,
        "stand_in": any(entry.provider == SCRIPTED for entry in entries),
        "example_cost": _trimmed(ledger.known_cost(entry for entry in entries if entry.provider == SCRIPTED)),
        "dropped_calls": sum(entry.is_dropped for entry in entries),
    }


def _trimmed(dollars: Decimal) -> Decimal:
    """Without trailing zeros."""
    return Decimal(f"{dollars.normalize():f}")


def _real_money(row: dict[str, Any]) -> dict[str, Any]:
    paid = _trimmed(row["known_cost"] - row["example_cost"])
    return row | {"cost": None if row["cost"] is None else paid, "known_cost": paid}


def in_words(known: Decimal, example: Decimal, unpriced: int = 0) -> str:
    """Real money, and then the part of `known` that is at example prices."""
    paid = price(known - example, unpriced, precise=True)
    if not example:
        return paid
    return f"{paid} + " * bool(known - example or unpriced) + f"{price(example, precise=True)} example"


def _figures(sums: dict[str, Any]) -> list[str]:
    return [*(f"{sums[name]:,}" for name in ("calls", *_TOKENS)), _shown(sums)]


def _shown(sums: dict[str, Any]) -> str:
    return in_words(sums["known_cost"], sums["example_cost"], sums["unpriced_calls"])


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else " " for character in name)


def _number(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


def _cell(value: object) -> object:
    if isinstance(value, str):
        # The writer leaves a carriage return unquoted, and a spreadsheet would start a row there.
        return escape_formulas(value.replace("\r", " "))
    if isinstance(value, bool):
        return str(value).lower()
    return "unknown" if value is None else f"{value:f}" if isinstance(value, Decimal) else value
