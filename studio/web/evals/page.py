"""One eval's page: two of its experiments compared, case by case."""

from __future__ import annotations

import asyncio
from functools import partial

from nicegui import ui

from studio.errors import InputError, StudioError
from studio.service.evals.files.finding import is_eval_file
from studio.service.evals.results import Experiment
from studio.service.studio import Studio
from studio.web.access import for_page
from studio.web.debugger.opening import step_in as number_in
from studio.web.evals.cases import CaseEdits
from studio.web.evals.chart import Chart
from studio.web.evals.listing import EvalList
from studio.web.evals.panel import CasePanel
from studio.web.evals.reading import NONE, EvalFile, Results, Shown, is_in, placed, read_file, title_of
from studio.web.evals.running import Running
from studio.web.evals.source import SourceDialog
from studio.web.evals.standing import Standing
from studio.web.evals.table import CaseTable
from studio.web.evals.tiles import Tiles
from studio.web.evals.wording import label
from studio.web.figures import counted
from studio.web.frame import PAGE_SECONDS, Frame, graph_address
from studio.web.kit import Button, Choice, LinkButton, Text, empty_state, icon, row, set_prop, stack, tag
from studio.web.lists import KeyedList, keep_in_address
from studio.web.live import on_change, outage_allowed, trouble_banner
from studio.web.values import as_text

_CLOCK_SECONDS = 1  # The watcher knows no file of rows, and a score changes no thread's status.
_MOST_PROBLEMS = 20
_HINT = "Choose a case to see its checks, and where two runs of it first differ."


def register(studio: Studio) -> None:
    @ui.page("/evals", response_timeout=PAGE_SECONDS)
    async def evals_page(graph: str = "") -> None:
        mine = for_page(studio, "view", all_graphs=True)
        await mine.flush()
        with outage_allowed():
            await EvalList(mine, graph).reload()

    @ui.page("/evals/{path:path}", response_timeout=PAGE_SECONDS)
    async def eval_page(
        path: str, experiment: str = "", against: str = "", show: str = "", case: str = ""
    ) -> None:
        mine = for_page(studio, "view", all_graphs=True)
        await mine.flush()
        try:
            path = mine.project.relative(path)
            if not is_eval_file(path):
                raise InputError(f"{path} is not an eval file. Its name should end in .eval.yaml.")
        except StudioError as error:
            ui.context.client.status_code = 404
            with Frame("No such eval", "Evals").sheet().props("role=main"):
                _no_such_eval(str(error))
            return
        with outage_allowed():
            await EvalPage(mine, path, number_in(experiment), number_in(against), show, case).reload()


def _no_such_eval(why: str) -> None:
    with empty_state("explore_off", "No such eval", as_text(why, 600)):
        LinkButton("All evals", "/evals", look="primary")


class EvalPage:
    """Until the user chooses an experiment, it shows the latest, whoever starts it."""

    def __init__(
        self, studio: Studio, path: str, number: int | None, against: int | None, only: str, case: str
    ) -> None:
        self._studio, self._path, self._lock = studio, path, asyncio.Lock()
        self._number, self._against, self._case = number, against, case
        self._results, self._shown = Results(studio, path), Shown((), {})
        self._file, self._must_read = EvalFile(path), True
        self._source: SourceDialog | None = None
        self._running = Running(studio, path, self._acted)
        self._edits = CaseEdits(studio, path, self._edited)
        self._ask_reload = on_change(studio, self.reload)
        ui.context.client.on_delete(studio.watcher.subscribers.add(lambda _: self._read_soon()))
        self._frame = Frame(path, "Evals")
        with self._frame.sheet().classes("s-eval-sheet").props("role=main"):
            with tag("div", "s-list") as self._gone:
                _no_such_eval(f"There is no file {path} in the project.")
            trouble_banner(studio)
            with stack("s-eval") as self._body:
                self._lay_out_head()
                self._problems: KeyedList[tuple[str, ...], ui.element] = KeyedList(
                    stack("s-batch-notices"), self._draw_problems
                )
                with stack("s-eval") as self._figures:
                    self._lay_out_figures(only)
            self._gone.visible = self._body.visible = False
            ui.timer(_CLOCK_SECONDS, self._tick, immediate=False)

    def _lay_out_head(self) -> None:
        with row("s-page-head s-batch-head s-eval-head"):
            with tag("div"):
                self._title = Text("", "s-heading s-clip", tag="h1")
                with tag("div", "s-muted s-wrap"):
                    self._facts, self._graph = Text(tag="span"), Text(tag="a", title="Open the graph")
            with row("s-eval-compare") as self._compare:
                Text("Compare", "s-muted", aria_hidden="true")
                self._new = Choice("Experiment", {}, on_change=partial(self._choose, "experiment"))
                Text("with", "s-muted", aria_hidden="true")
                self._old = Choice("Compare with", {}, on_change=partial(self._choose, "against"))
            self._open = Button("View file" if self._studio.unattended else "Edit file", self._open_source)
            self._add = Button("Add case", self._edits.add)
            with row("s-eval-run") as running:
                running.visible = self._studio.caller.may("change")
                self._run = Button("Run eval", self._running.run, "play_arrow", look="primary")
                self._options = Button("", self._running.run_with_options, "tune", look="primary")
                self._options.props.update(dict.fromkeys(("aria-label", "title"), "Run with options"))

    def _lay_out_figures(self, only: str) -> None:
        self._standing, self._tiles = Standing(self._running, self._watch), Tiles()
        with tag("div", "s-eval-columns"):
            self._table = CaseTable(only, self._choose_case)
            with stack("s-eval-side"):
                accept = None if self._studio.unattended else self._edits.accept
                self._panel = CasePanel(self._studio, accept, partial(self._choose_case, ""))
                self._hint = Text(_HINT, "s-card s-muted s-eval-hint")
                self._chart = Chart()

    async def _tick(self) -> None:
        is_running = any(each.status == "running" for each in self._shown.experiments)
        if is_running or await asyncio.to_thread(lambda: self._file.is_stale):
            self._ask_reload()

    def _read_soon(self) -> None:
        self._must_read = True
        self._ask_reload()

    def _read(self, must_read: bool, number: int | None, against: int | None) -> tuple[EvalFile, Shown]:
        file = read_file(self._studio, self._path) if must_read or self._file.is_stale else self._file
        self._file = file
        return file, self._results.read(file, number, against)

    async def reload(self) -> None:
        async with self._lock:
            must_read, self._must_read = self._must_read, False
            chosen = self._number, self._against
            file, shown = await asyncio.to_thread(self._read, must_read, *chosen)
            if self._body.is_deleted or chosen != (self._number, self._against):  # its own reload follows
                return
            self._shown = shown
            self._running.latest = shown.experiments[0].number if shown.experiments else 0
            self._show_head(file, shown)
            self._show_problems(file)
            self._standing.show(shown, file)
            self._tiles.show(shown, file.eval.checks if file.eval else {})
            self._chart.show(shown.experiments)
            await self._show_cases()
            self._figures.visible = file.eval is not None or bool(shown.experiments)
            self._body.visible = file.exists or bool(shown.experiments)
            self._gone.visible = not self._body.visible
        if (source := self._source) is not None and source.value:
            source.show_problems([placed(each, self._path) for each in file.problems])
            await source.follow_file()

    async def _show_cases(self) -> None:
        self._table.show(self._shown, self._case)
        await self._panel.show(self._shown, self._case)
        self._hint.visible = bool(self._shown.lines) and not self._panel.visible

    def _show_head(self, file: EvalFile, shown: Shown) -> None:
        self._title.text = title_of(file)
        self._frame.set_title(self._title.text)
        facts = [counted(len(file.cases), "case")] * (file.eval is not None) + [self._path]
        self._facts.text = " · ".join(facts) + " · " * bool(file.graph)
        self._graph.text, self._graph.visible = file.graph or "", bool(file.graph)
        set_prop(self._graph, "href", file.graph and graph_address(file.graph))
        options = {str(each.number): label(each) for each in shown.experiments}
        self._compare.visible = bool(options)
        self._new.set_options(options)
        self._new.value = str(shown.new.number) if shown.new else ""
        self._old.set_options(
            {key: text for key, text in options.items() if key != self._new.value} | {str(NONE): "Nothing"}
        )
        self._old.value = str(shown.old.number if shown.old else NONE)
        self._open.visible = file.exists
        self._add.visible = file.exists and not self._studio.unattended
        self._add.set_enabled(file.is_sound)
        for button in (self._run, self._options):
            button.set_enabled(file.exists and not file.problems)

    def _show_problems(self, file: EvalFile) -> None:
        lines = tuple(as_text(placed(each, self._path), 600) for each in file.problems)
        if not file.exists:
            lines = (f"There is no file {self._path} in the project. Its experiments are kept.",)
        self._problems.show({"": lines} if lines and not file.lacks_only_cases else {})

    def _draw_problems(self, lines: tuple[str, ...]) -> ui.element:
        with stack("s-card s-eval-problems", role="alert") as card:
            with row():
                icon("error")
                Text("This eval cannot run", "s-strong s-grow")
            with tag("ul", tabindex="0", aria_label="Problems"):
                for line in lines[:_MOST_PROBLEMS]:
                    Text(line, "s-wrap", tag="li")
                if more := lines[_MOST_PROBLEMS:]:
                    Text(f"and {len(more):,} more", tag="li")
        return card

    async def _open_source(self) -> None:
        source = await SourceDialog.of(self._studio, self._path, self._saved)
        if self._source is not None and self._source.value:  # this is the second click of two
            source.delete()
            return
        self._source, problems = source, self._file.problems
        source.show_problems([placed(each, self._path) for each in problems])
        source.reveal(next((each.line for each in problems if each.line and is_in(each, self._path)), 1))

    def _saved(self) -> None:
        if self._file.is_stale:
            self._ask_reload()

    async def _choose(self, side: str, value: str) -> None:
        """A choice of either side keeps the page on its experiment when a later one starts."""
        number, against = number_in(self._new.value), self._against
        if side == "against":
            against = number_in(value)
        await self._show_pair(number, None if against == number else against)

    async def _show_pair(self, number: int | None, against: int | None) -> None:
        self._number, self._against = number, against
        self._table.turn_to_first_page()
        keep_in_address(experiment=str(number or ""), against="" if against is None else str(against))
        await self.reload()

    async def _watch(self, experiment: Experiment) -> None:
        await self._show_pair(experiment.number, self._against)

    async def _acted(self, started: int | None) -> None:
        self._must_read = True
        await (self._show_pair(None, self._against) if started else self.reload())
        if started and self._shown.new and self._shown.new.number != started:
            await self._show_pair(started, self._against)

    async def _edited(self, case: str) -> None:
        self._must_read = True
        await self.reload()
        await self._choose_case(case)

    async def _choose_case(self, name: str) -> None:
        self._case = name
        keep_in_address(case=name)
        await self._show_cases()
        if name:  # On a narrow screen, the panel is under the table.
            panel = f"getHtmlElement({self._panel.id})"
            ui.run_javascript(
                f"innerWidth > 960 ? {panel}.parentElement.scrollTo(0, 0) : {panel}.scrollIntoView()"
            )
        else:
            ui.run_javascript(
                f"getHtmlElement({self._table.id}).querySelector('tr [tabindex=\"0\"]')?.focus()"
            )
