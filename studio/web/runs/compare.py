"""Two runs side by side: their totals, state and paths, and each node's time and cost."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from urllib.parse import urlencode

from nicegui import ui

from studio.errors import StudioError
from studio.graph.fields import Json
from studio.runtime.trace.comparison import ComparedStep, Pair, Side, lined_up, side_of
from studio.service.studio import Studio
from studio.store.spending import Spent
from studio.web.addresses import run_address
from studio.web.costs.amounts import amount
from studio.web.figures import clock, counted, duration, place, status_chip
from studio.web.forms.text_formats import VALUE
from studio.web.frame import PAGE_SECONDS, Frame, dead_end
from studio.web.kit import LinkButton, Text, chip, fold, row, stack, tag
from studio.web.kit.parts import Tone
from studio.web.lists import Pager
from studio.web.values import as_text

_PAGE = 40
_MOST_ROWS = 100
_MOST_LINES_MATCHED = 300
_MOST_CHARACTERS = 10_000
_SHORT = 100
_TONES: dict[str, Tone] = {"Other path": "warning", "Other order": "plain"}


def comparison_address(a: str, b: str) -> str:
    return f"/runs/compare?{urlencode({'a': a, 'b': b})}"


def register(studio: Studio) -> None:
    @ui.page("/runs/compare", response_timeout=PAGE_SECONDS)
    async def compare_page(a: str = "", b: str = "") -> None:
        def read() -> tuple[Side, Side, list[Pair]]:
            left, right = (side_of(studio.database, name) for name in (a, b))
            return left, right, lined_up(left.steps, right.steps)

        try:
            left, right, pairs = await asyncio.to_thread(read)
        except StudioError as error:
            dead_end(
                "These runs cannot be compared", str(error) if a and b else "Select two on the Runs page."
            )
            return
        with Frame("Compare runs", "Runs").sheet().props("role=main"):
            with row("s-page-head"):
                Text("Compare runs", "s-heading", tag="h1")
                LinkButton("Swap", comparison_address(b, a), "swap_horiz")
            _totals(left, right)
            _state(left, right)
            await _Path(left, right, pairs).show()
            _nodes(left, right)


def _table(title: str, left: Side, right: Side, note: str = "") -> ui.element:
    with tag("div", "s-card s-list"), tag("table", "s-table s-compare", aria_label=title):
        with tag("thead"), tag("tr"):
            with tag("th", scope="col"):
                Text(title, "s-compare-title", tag="h2")
                Text(note)
            for side in (left, right):
                name = side.thread.thread_id
                with tag("th", scope="col"):
                    Text(name, "s-clip", tag="a", href=run_address(name), title=name)
        return tag("tbody")


def _line(label: str, sides: tuple[Side, Side], cell: Callable[[Side], object]) -> None:
    with tag("tr"):
        Text(label, "s-wrap", tag="th", scope="row")
        for side in sides:
            with tag("td"):
                if isinstance(made := cell(side), str):
                    Text(made, "s-wrap")


def _totals(left: Side, right: Side) -> None:
    def total(side: Side) -> Spent:
        return sum(side.spent.values(), Spent())

    def graph(side: Side) -> str:
        changed = side is right and left.thread.graph == right.thread.graph
        differs = changed and left.thread.version != right.thread.version
        return (side.thread.name or side.thread.graph) + (" (another version)" if differs else "")

    def began(side: Side) -> str:
        thread = side.thread
        fork = "" if thread.parent is None else f", as a fork of {thread.parent} at step {thread.parent_step}"
        return clock(thread.created) + fork

    cells: dict[str, Callable[[Side], object]] = {
        "Status": lambda side: status_chip(side.thread.status),
        "Graph": graph,
        "Began": began,
        "Steps": lambda side: f"{side.steps[-1].number:,}",
        "Time running": lambda side: duration(side.seconds),
        "Cost": lambda side: amount(total(side)),
        "Tokens": lambda side: f"{total(side).input_tokens:,} in, {total(side).output_tokens:,} out",
    }
    with _table("Totals", left, right):
        for label, cell in cells.items():
            _line(label, (left, right), cell)
    if any(side.thread.parent is not None and side.spent != {} for side in (left, right)):
        Text("A fork's cost is what it spent itself, without the steps that it took over.", "s-muted s-small")


def _state(left: Side, right: Side) -> None:
    names, absent = list({**left.state, **right.state}), object()
    differing = [name for name in names if left.state.get(name, absent) != right.state.get(name, absent)]
    note = f"{len(differing):,} of {counted(len(names), 'channel')} differ" if differing else "No difference"
    with _table("State", left, right, note):
        for name in differing[:_MOST_ROWS]:
            a, b = (_spelled(side.state.get(name)).split("\n") for side in (left, right))
            with tag("tr", data_channel=as_text(name)):
                Text(as_text(name), "s-wrap", tag="th", scope="row")
                for side, runs, mark in zip((left, right), _differences(a, b), ("del", "ins"), strict=True):
                    with tag("td"):
                        if name not in side.state:
                            Text("Not in its state", "s-muted")
                            continue
                        with tag("pre", "s-code", tabindex="0"):
                            for differs, lines in runs:
                                Text("\n".join(lines) or " ", tag=mark if differs else "div")
        if same := [name for name in names if name not in differing]:
            with (
                tag("tr"),
                tag("td", colspan="3"),
                fold(f"The same in both: {counted(len(same), 'channel')}"),
            ):
                for name in same[:_MOST_ROWS]:
                    with stack("s-compare-same"):
                        Text(as_text(name), "s-label")
                        Text(as_text(left.state[name], 1000), "s-code", tag="pre", tabindex="0")


def _spelled(value: Json) -> str:
    """Text that could be taken for another value, or for none, is put in quotes."""
    is_short_text = isinstance(value, str) and len(value) < _SHORT and "\n" not in value
    return as_text(VALUE.write(value) if is_short_text else value, _MOST_CHARACTERS)


def _differences(a: list[str], b: list[str]) -> tuple[list[tuple[bool, list[str]]], ...]:
    """Each text as runs of lines, and whether the other text lacks them."""
    if max(len(a), len(b)) > _MOST_LINES_MATCHED:
        return [(True, a)], [(True, b)]
    codes = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    return (
        [(how != "equal", a[start:end]) for how, start, end, _, _ in codes if start < end],
        [(how != "equal", b[start:end]) for how, _, _, start, end in codes if start < end],
    )


def _nodes(left: Side, right: Side) -> None:
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for side in (left, right):
        for step in side.steps:
            if step.node is not None and step.seconds is not None:
                times[step.node][id(side)].append(step.seconds)
    names = list(dict.fromkeys([*times, *left.spent, *right.spent]))

    def cell(name: str, side: Side) -> None:
        visits = times[name][id(side)]
        with row():
            if visits:
                Text(f"{counted(len(visits), 'visit')} · {duration(sum(visits))}", "s-grow")
            else:
                Text("Not finished" if name in side.begun else "Not run", "s-muted s-grow")
            if name in side.spent:
                amount(side.spent[name])

    with _table("Nodes", left, right, f"The first {_MOST_ROWS}" if len(names) > _MOST_ROWS else ""):
        for name in names[:_MOST_ROWS]:
            _line(as_text(name), (left, right), partial(cell, name))


def _verdict(pair: Pair, surplus: Counter[object]) -> str:
    """How two steps differ. `surplus` is how many more steps the left run made at each place."""
    a, b = pair
    if any(step is not None and step.kind == "edit" for step in pair) and None in pair:
        return "Edited"
    if a is None or b is None or a.place != b.place:
        # Parallel branches finish in any order, which is no other path.
        return "Other path" if any(step and surplus[step.place] for step in pair) else "Other order"
    return "Other values" if a.writes != b.writes else ""


class _Path:
    """The table of both runs' steps. It opens at the page where they first differ."""

    def __init__(self, left: Side, right: Side, pairs: list[Pair]) -> None:
        surplus = Counter[object](step.place for step in left.steps)
        surplus.subtract(step.place for step in right.steps)
        self._pairs = [(pair, _verdict(pair, surplus)) for pair in pairs]
        first = next((at for at, (_, verdict) in enumerate(self._pairs) if verdict), None)
        parted = next((pair for pair, verdict in self._pairs if verdict == "Other path"), None)
        step = parted and (parted[0] or parted[1])
        self._body = _table(
            "Path", left, right, f"They part at step {step.number:,}" if step else "The same nodes"
        )
        self._pager = Pager(_PAGE, self.show)
        self._pager.offset = (first or 0) // _PAGE * _PAGE

    async def show(self) -> None:
        offset = self._pager.fit(len(self._pairs))
        with self._body.clear():
            for pair, verdict in self._pairs[offset : offset + _PAGE]:
                with tag("tr", "s-compare-step", data_differs=verdict or None):
                    with tag("td"):
                        if verdict:
                            chip(verdict, _TONES.get(verdict, "accent"))
                    for step in pair:
                        with tag("td"):
                            if step is not None:
                                _step(step)


def _step(step: ComparedStep) -> None:
    name = place(step.path, step.node) if step.kind == "node" and step.node else step.kind.capitalize()
    with row():
        Text(str(step.number), "s-muted s-compare-number")
        Text(as_text(name), "s-grow s-clip" if step.kind == "node" else "s-grow s-muted")
        if step.seconds is not None:
            Text(duration(step.seconds), "s-muted")
