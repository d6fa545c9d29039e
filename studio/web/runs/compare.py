"""Two runs side by side: their totals, state and paths, and each node's time and cost."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

from nicegui import ui

from studio.errors import Forbidden, StudioError
from studio.graph.merge import same
from studio.runtime.trace.comparison import ComparedStep, Pair, Side, lined_up, side_of
from studio.service.studio import Studio
from studio.store.spending import Spent
from studio.web.access import for_page
from studio.web.addresses import run_address
from studio.web.costs.amounts import amount
from studio.web.differences import differences, files_apart, one_sided
from studio.web.figures import clock, counted, duration, place, status_chip
from studio.web.files.chip import file_chips
from studio.web.files.wording import only_files, worded
from studio.web.frame import PAGE_SECONDS, Frame, dead_end
from studio.web.kit import LinkButton, Text, chip, fold, row, stack, tag
from studio.web.kit.parts import Tone
from studio.web.lists import Pager
from studio.web.runs import side_by_side
from studio.web.runs.side_by_side import Rows
from studio.web.values import as_text

_PAGE = 40
_MOST_ROWS = 100
_LINES_AT_FIRST = 480  # of all channels together
_TONES: dict[str, Tone] = {"Other path": "warning", "Other order": "plain", "Discarded": "plain"}


def comparison_address(a: str, b: str) -> str:
    return f"/runs/compare?{urlencode({'a': a, 'b': b})}"


def register(studio: Studio) -> None:
    @ui.page("/runs/compare", response_timeout=PAGE_SECONDS)
    async def compare_page(a: str = "", b: str = "") -> None:
        mine = for_page(studio, "view")

        def read() -> tuple[Side, Side, list[tuple[Pair, str]], dict[str, Rows | None]]:
            left, right = (side_of(mine.database, mine.threads.summary(name).thread_id) for name in (a, b))
            return left, right, _judged(left, right), _differing(left, right)

        try:
            left, right, pairs, differing = await asyncio.to_thread(read)
        except Forbidden:
            raise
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
            _state(left, right, differing)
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


def _differing(left: Side, right: Side) -> dict[str, Rows | None]:
    """The channels that differ. Those past the first hundred have no rows."""
    a, b = left.state, right.state
    names = [name for name in {**a, **b} if name not in a or name not in b or not same(a[name], b[name])]
    size = max(_LINES_AT_FIRST // max(len(names), 8), 6)

    def rows(name: str) -> Rows:
        files = files_apart(a.get(name), b.get(name))
        if name in a and name in b:
            return Rows(differences(a[name], b[name]), size, files)
        return Rows(one_sided(b[name] if name in b else a[name], is_new=name in b), size, files)

    return {name: rows(name) if at < _MOST_ROWS else None for at, name in enumerate(names)}


def _state(left: Side, right: Side, differing: dict[str, Rows | None]) -> None:
    names = list({**left.state, **right.state})
    note = f"{len(differing):,} of {counted(len(names), 'channel')} differ" if differing else "No difference"
    with _table("State", left, right, note):
        for name, rows in differing.items():
            if rows is not None:
                _channel(name, rows, [side for side in (left, right) if name not in side.state])
        if unshown := [name for name, rows in differing.items() if rows is None]:
            with tag("tr"):
                Text(as_text(f"These differ too: {', '.join(unshown)}"), "s-wrap", tag="td", colspan="3")
        if alike := [name for name in names if name not in differing]:
            with (
                tag("tr"),
                tag("td", colspan="3"),
                fold(f"The same in both: {counted(len(alike), 'channel')}"),
            ):
                for name in alike[:_MOST_ROWS]:
                    with stack("s-compare-same"):
                        Text(as_text(name), "s-label")
                        if not only_files(value := left.state[name]):
                            Text(as_text(value, 1000), "s-code", tag="pre", tabindex="0")
                        if files := worded(value, 1000)[1]:
                            file_chips(files)


def _channel(name: str, rows: Rows, lacking: list[Side]) -> None:
    label = as_text(name, 200)
    with tag("tr", data_channel=label):
        with tag("th", scope="row"):
            Text(label, "s-wrap")
            for side in lacking:
                Text(f"Not in {side.thread.thread_id}", "s-muted s-small s-wrap")
        with tag("td", "s-compare-values", colspan="2"), tag("div", "s-side-by-side", tabindex="0"):
            side_by_side.draw(rows)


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


def _judged(left: Side, right: Side) -> list[tuple[Pair, str]]:
    surplus = Counter[object](step.place for step in left.steps if not step.discarded)
    surplus.subtract(step.place for step in right.steps if not step.discarded)
    return [(pair, _verdict(pair, surplus)) for pair in lined_up(left.steps, right.steps)]


def _verdict(pair: Pair, surplus: Counter[object]) -> str:
    """How two steps differ. `surplus` is how many more steps the left run made at each place."""
    a, b = pair
    if any(step is not None and step.discarded for step in pair):
        return "Discarded"
    if any(step is not None and step.kind == "edit" for step in pair) and None in pair:
        return "Edited"
    if a is None or b is None or a.place != b.place:
        # Parallel branches finish in any order, which is no other path.
        return "Other path" if any(step and surplus[step.place] for step in pair) else "Other order"
    return "" if same(list(a.writes), list(b.writes)) else "Other values"


class _Path:
    """The table of both runs' steps. It opens at the page where they first differ."""

    def __init__(self, left: Side, right: Side, pairs: list[tuple[Pair, str]]) -> None:
        self._pairs = pairs
        first = next((at for at, (_, verdict) in enumerate(pairs) if verdict not in ("", "Discarded")), None)
        parted = next((pair for pair, verdict in self._pairs if verdict == "Other path"), None)
        step = parted and (parted[0] or parted[1])
        self._body = _table(
            "Path", left, right, f"They part at step {step.number:,}" if step else "The same nodes"
        )
        self._pager = Pager(_PAGE, self.show, "page", first or 0)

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
    with row(data_discarded=step.discarded or None):
        Text(str(step.number), "s-muted s-compare-number")
        Text(as_text(name), "s-grow s-clip" if step.kind == "node" else "s-grow s-muted")
        if step.seconds is not None:
            Text(duration(step.seconds), "s-muted")
