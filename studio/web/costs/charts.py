"""Charts of spending. They are plain elements, so they follow the theme and can be read aloud."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from math import ceil, floor, log10

from studio.store.spending import Spent
from studio.web.costs.amounts import amount, described
from studio.web.figures import counted
from studio.web.kit import Text, row, tag

_MOST_DAYS = 120  # Past this, a column is a month.
_MOST_BARS = 8
_LABELS = {"data-label": 7, "data-phone-label": 4}  # the most dates under a chart, by their attribute
_GRID = 4

Name = tuple[str, str]  # and the smaller line under it


def columns(by_day: Mapping[date, Spent], first: date, last: date) -> None:
    monthly = (last - first).days >= _MOST_DAYS
    periods: dict[date, Spent] = defaultdict(Spent)
    for offset in range((last - first).days + 1):
        day = first + timedelta(offset)
        periods[day.replace(day=1) if monthly else day] += by_day.get(day, Spent())
    step = _round_up(max(spent.known for spent in periods.values()) / _GRID)
    decimals = max(2, -floor(log10(step)))
    every = {label: ceil(len(periods) / most) for label, most in _LABELS.items()}
    title = "By month" if monthly else "By day"
    with tag("section", "s-card s-chart s-chart-wide", aria_label=title):
        with row("s-chart-head"):
            Text(title, "s-chart-title s-grow", tag="h2")
            _legend(sum(periods.values(), Spent()))
        with tag("div", "s-plot"):
            with tag("div", "s-plot-scale", aria_hidden="true"):
                for line in range(_GRID, -1, -1):
                    Text(f"${line * step:,.{decimals}f}")
            with tag("div", "s-plot-columns"):
                for index, (start, spent) in enumerate(periods.items()):
                    name = f"{start:%b %Y}" if monthly else f"{start:%b} {start.day}"
                    labels = [label for label in every if (len(periods) - 1 - index) % every[label] == 0]
                    _column(name, spent, step * _GRID, labels)


def _round_up(dollars: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    power = 10.0 ** floor(log10(max(dollars, 1e-6) if dollars else 0.01))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= dollars)


def _column(name: str, spent: Spent, top: float, labels: Iterable[str]) -> None:
    with tag("div", "s-column", **dict.fromkeys(labels, name)) as column:
        if spent.calls:
            told = f"{name}: {described(spent)}"
            column.props.update({"role": "img", "aria-label": told, "title": told})
            if spent.unpriced:
                Text("?", "s-column-unknown")
            _fills(reversed(_shares(spent, top)), "height")


def _shares(spent: Spent, top: float) -> list[tuple[str, float]]:
    return [(kind, part / top) for kind, part in (("paid", spent.paid), ("example", spent.example)) if part]


def _fills(shares: Iterable[tuple[str, float]], side: str) -> None:
    for kind, share in shares:
        tag("div", "s-fill", data_kind=kind).style(f"{side}: {share:.2%}")


def _legend(total: Spent) -> None:
    for kind, label, applies in (("paid", "Spent", total.paid), ("example", "Example prices", total.example)):
        if applies:
            with row("s-muted s-small s-key"):
                tag("div", "s-fill", data_kind=kind)
                Text(label)
    if total.unpriced:
        with row("s-muted s-small s-key"):
            Text("?", "s-column-unknown")
            reasons = ["Unknown price"] * (total.unpriced > total.dropped) + ["Dropped call"] * bool(
                total.dropped
            )
            Text(" or ".join(reasons).capitalize())


def bars(title: str, noun: str, spent_by: Sequence[tuple[Name, Spent]]) -> None:
    """Draw a bar chart, dearest first. Unknown prices lead, since they may be the dearest."""
    ranked = sorted(
        spent_by, key=lambda pair: (pair[1].unpriced == pair[1].dropped, -pair[1].paid, -pair[1].example)
    )
    if len(rest := ranked[_MOST_BARS - 1 :]) > 1:
        others = sum((spent for _, spent in rest), Spent())
        ranked = [*ranked[: _MOST_BARS - 1], ((counted(len(rest), f"other {noun}"), ""), others)]
    top = max(spent.known for _, spent in ranked)
    with tag("section", "s-card s-chart", aria_label=title):
        Text(title, "s-chart-title", tag="h2")
        with tag("ul", "s-bars"):
            for (name, under), spent in ranked:
                with tag("li", "s-bar", title=f"{name}: {described(spent)}"):
                    with tag("div", "s-bar-name"):
                        Text(name, "s-clip")
                        Text(
                            " · ".join(filter(None, (counted(spent.calls, "call"), under))),
                            "s-muted s-small s-clip",
                        )
                    amount(spent)
                    with tag("div", "s-bar-track"):
                        _fills(_shares(spent, top), "width")
