"""One check's score over the finished experiments, with a line for each variant."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor

from nicegui import ui

from studio.service.evals.results import Experiment
from studio.web.evals.wording import BASE, label, share
from studio.web.kit import Choice, Text, fold, row, tag

_MOST = 30  # experiments
_MOST_LABELS = 8
_LOOKS = 5  # of lines, in evals.css

_Point = tuple[Experiment, float]


class Chart(ui.element):
    def __init__(self) -> None:
        super().__init__("section")
        self._experiments: list[Experiment] = []
        self._drawn: object = None
        self.props["aria-label"] = "Scores over time"
        with self.classes("s-card s-chart s-stack s-eval-chart"):
            with row():
                Text("Scores over time", "s-chart-title s-grow", tag="h2")
                self._check = Choice("Check in the chart", [], on_change=lambda _: self._draw())
            self._plot = tag("div")
            with fold("As a table"):
                self._table = tag("table", "s-table", aria_label="Scores over time")

    def show(self, newest_first: Sequence[Experiment]) -> None:
        finished = [each for each in newest_first if each.status == "finished"][:_MOST]
        names = list(dict.fromkeys(check.name for each in finished for check in each.checks))
        self._experiments, self.visible = finished[::-1], bool(names)
        self._check.set_options(names)
        if names:
            self._check.value = self._check.value if self._check.value in names else names[0]
            self._draw()

    def _draw(self) -> None:
        name = self._check.value
        checks = [(each, check) for each in self._experiments for check in each.checks if check.name == name]
        points = [(each, check.mean) for each, check in checks]
        if self._drawn == (drawn := (name, points)) or not points:
            return
        self._drawn = drawn
        with self._plot.clear():
            _plot(name, points, checks[-1][1].minimum)
        with self._table.clear():
            with tag("thead"), tag("tr"):
                Text("Experiment", tag="th", scope="col")
                Text(name, "s-figure", tag="th", scope="col")
            with tag("tbody"):
                for each, mean in reversed(points):
                    with tag("tr"):
                        Text(label(each), tag="td")
                        Text(share(mean), "s-figure", tag="td")


def _plot(name: str, points: Sequence[_Point], minimum: float | None) -> None:
    lowest = min(*(mean for _, mean in points), 0.8 if minimum is None else min(minimum, 0.8))
    bottom = floor(round(lowest * 5, 6)) / 5
    across = {each.number: f"{(at + 0.5) / len(points):.2%}" for at, (each, _) in enumerate(points)}
    variants = sorted({each.variant or "" for each, _ in points})

    def down(score: float) -> str:
        return f"{(1 - score) / (1 - bottom):.2%}"

    first, last = (f"{share(mean)} in #{each.number}" for each, mean in (points[0], points[-1]))
    told = f"{name}: {last}" if len(points) == 1 else f"{name}: from {first} to {last}"
    with tag("div", "s-eval-plot"), tag("svg", role="img", aria_label=told):
        for score in (bottom, (1 + bottom) / 2, 1):
            tag("line", "s-eval-grid", x1="0", x2="100%", y1=down(score), y2=down(score))
            Text(share(score), tag="text", x="-8", y=down(score), dy="4", text_anchor="end")
        if minimum is not None:
            tag("line", "s-eval-minimum", x1="0", x2="100%", y1=down(minimum), y2=down(minimum))
        for each, _ in points[:: -ceil(len(points) / _MOST_LABELS)]:
            Text(
                f"#{each.number}", tag="text", x=across[each.number], y="100%", dy="20", text_anchor="middle"
            )
        for look, variant in enumerate(variants):
            own = [(each, mean) for each, mean in points if (each.variant or "") == variant]
            with tag("g", data_line=look % _LOOKS):
                for (a, before), (b, after) in pairwise(own):
                    tag("line", x1=across[a.number], y1=down(before), x2=across[b.number], y2=down(after))
                for each, mean in own:
                    with tag("circle", cx=across[each.number], cy=down(mean), r="4"):
                        Text(f"{label(each)}: {share(mean)}", tag="title")
    with row("s-muted s-small s-eval-legend"):
        for look, variant in enumerate(variants):
            with row():
                with tag("svg", aria_hidden="true"), tag("g", data_line=look % _LOOKS):
                    tag("line", x1="0", x2="100%", y1="50%", y2="50%")
                    tag("circle", cx="50%", cy="50%", r="3.5")
                Text(variant or BASE, "s-clip")
        if minimum is not None:
            with row():
                with tag("svg", aria_hidden="true"):
                    tag("line", "s-eval-minimum", x1="0", x2="100%", y1="50%", y2="50%")
                Text("minimum")
