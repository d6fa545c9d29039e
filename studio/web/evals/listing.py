"""The Evals page: the project's eval files, each with its graph, its cases and its latest scores."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import NamedTuple

from nicegui import ui

from studio.errors import InputError
from studio.service.evals import reading
from studio.service.evals.files.editing import create_eval
from studio.service.evals.files.finding import SUFFIXES
from studio.service.evals.results import Experiment
from studio.service.studio import Studio
from studio.web.addresses import eval_address
from studio.web.batches.actions import Question
from studio.web.evals.reading import EvalFile, placed, read_file, title_of
from studio.web.evals.wording import label, share, standing_chip
from studio.web.figures import counted
from studio.web.frame import Frame, graph_address
from studio.web.kit import Button, Choice, Field, LinkButton, Text, empty_state, row, set_prop, tag
from studio.web.lists import KeyedList, Pager
from studio.web.live import on_change, trouble_banner
from studio.web.values import as_text

_PAGE = 25
_CLOCK_SECONDS = 3  # The watcher knows no file of rows.
_COLUMNS = (
    ("Eval", ""),
    ("Graph", ""),
    ("Cases", "s-figure s-evals-cases"),
    ("Latest experiment", "s-evals-score"),
)
_HINT = (
    "An eval runs a graph on many cases and scores the results, to show whether a change made it better. "
    "Make one here, or open a run and press Add to eval. The sample Ticket triage comes with one."
)


class _Entry(NamedTuple):
    file: EvalFile
    latest: Experiment | None


class EvalList:
    """With a `graph`, only its evals."""

    def __init__(self, studio: Studio, graph: str) -> None:
        self._studio, self._graph, self._lock = studio, graph, asyncio.Lock()
        self._files: dict[str, EvalFile] = {}
        self._question: Question | None = None
        self._must_read = False
        with Frame("Evals", "Evals").sheet().props("role=main"):
            with row("s-page-head"):
                with tag("div"):
                    Text("Evals", "s-heading", tag="h1")
                    self._count = Text("", "s-muted s-wrap")
                if graph:
                    LinkButton("All evals", "/evals")
                Button("New eval", self._ask_for_graph, "add", look="primary").visible = not studio.unattended
            trouble_banner(studio)
            with tag("div", "s-card s-list"):
                with tag("table", "s-table s-evals", aria_label="Evals") as self._table:
                    with tag("thead"), tag("tr"):
                        for title, classes in _COLUMNS:
                            Text(title, classes, tag="th", scope="col")
                    self._lines: KeyedList[_Entry, _Line] = KeyedList(tag("tbody"), _Line, lambda _: None)
                with tag("div", "s-list") as self._empty:
                    empty_state(
                        "fact_check",
                        "No evals yet",
                        _HINT.partition(" Make")[0] if studio.unattended else _HINT,
                    )
            self._table.visible = self._empty.visible = False
            self._pager = Pager(_PAGE, self.reload, "page")
            self._ask_reload = on_change(studio, self.reload)
            ui.timer(_CLOCK_SECONDS, self._ask_reload, immediate=False)
        ui.context.client.on_delete(studio.watcher.subscribers.add(lambda _: self._read_soon()))

    def _read_soon(self) -> None:
        self._must_read = True
        self._ask_reload()

    def _read(self, must_read: bool) -> list[_Entry]:
        """The experiments of a file that is gone can still be opened, and deleted."""
        project, known = self._studio.project, {} if must_read else self._files
        latest = reading.latest_of_each(self._studio.database)
        paths = {project.relative(file) for file in project.files(SUFFIXES)}
        for path in latest:
            with suppress(InputError):  # it is outside the project
                paths.add(project.relative(path))
        self._files = {
            path: known[path] if path in known and not known[path].is_stale else read_file(self._studio, path)
            for path in sorted(paths)
        }
        chosen = (file for file in self._files.values() if self._graph in ("", file.graph))
        return [_Entry(file, latest.get(file.path)) for file in sorted(chosen, key=lambda it: not it.exists)]

    async def reload(self) -> None:
        async with self._lock:
            must_read, self._must_read = self._must_read, False
            entries = await asyncio.to_thread(self._read, must_read)
            if self._table.is_deleted:
                return
            offset = self._pager.fit(len(entries))
            shown = {each.file.path: each for each in entries[offset : offset + _PAGE]}
            self._lines.show(shown)
            for path, entry in shown.items():
                self._lines[path].follow(entry)
            self._count.text = counted(len(entries), "eval") + (f" of {self._graph}" if self._graph else "")
            self._table.visible, self._empty.visible = bool(entries), not entries

    async def _ask_for_graph(self) -> None:
        studio = self._studio
        graphs = {it.path: f"{it.name} ({it.path})" for it in await asyncio.to_thread(studio.project.graphs)}
        graphs |= {built: built for built in sorted(studio.python_graphs.built)}
        if not graphs:
            raise InputError("An eval is for a graph, and the project has none yet. Make one under Graphs.")
        if self._question is not None and self._question.value:  # this is the second click of two
            return

        async def act() -> bool:
            studio.project.check_writable()
            if choice.value not in graphs:
                raise InputError("Choose a graph.")
            file = await asyncio.to_thread(create_eval, studio.folder / choice.value)
            await asyncio.to_thread(studio.project.write_schema)
            ui.navigate.to(eval_address(studio.project.relative(file)))
            return True

        self._question = Question("New eval")
        with self._question.body, Field("Graph", "The eval file is made beside it."):
            choice = Choice("Graph", graphs, self._graph if self._graph in graphs else next(iter(graphs)))
        self._question.ask("Create", act)


class _Line(ui.element):
    """It changes in place, so that no click on it is lost."""

    def __init__(self, entry: _Entry) -> None:
        super().__init__("tr")
        self.props["data-eval"] = path = entry.file.path
        with self:
            with tag("td", "s-run-name"):
                self._name = Text("", "s-strong s-clip", tag="a", href=eval_address(path))
                Text(path, "s-muted s-small s-clip", title=path)
                self._problem = Text("", "s-evals-problem s-wrap")
            with tag("td", "s-run-name"):
                self._graph = Text("", "s-muted s-clip", tag="a")
            self._cases = Text("", "s-figure s-evals-cases", tag="td")
            with tag("td", "s-evals-score"), row():
                self._chip: KeyedList[Experiment, Text] = KeyedList(
                    row("s-batch-standing"), standing_chip, lambda it: (it.status, it.passed)
                )
                with tag("div", "s-grow"):
                    self._scores, self._when = Text("", "s-clip"), Text("", "s-muted s-small s-clip")

    def follow(self, entry: _Entry) -> None:
        file, latest = entry
        self._name.text, self._graph.text = title_of(file), file.graph or ""
        self._graph.visible = bool(file.graph)
        set_prop(self._graph, "href", file.graph and graph_address(file.graph))
        problems = [] if file.lacks_only_cases else [placed(each, file.path) for each in file.problems]
        more = f" And {counted(len(problems) - 1, 'more problem')}." * (len(problems) > 1)
        self._problem.text = (
            as_text("".join(problems[:1]), 200) + more if file.exists else "The file is gone."
        )
        self._cases.text = f"{len(file.cases):,}" if file.eval else "–"
        self._chip.show({"": latest} if latest else {})
        self._when.text = label(latest) if latest else "Not run yet"
        if latest is None or latest.status == "finished":
            self._scores.text = " · ".join(
                f"{it.name} {share(it.mean)}" for it in (latest.checks if latest else ())
            )
        else:
            self._scores.text = f"{latest.scored:,} of {latest.total:,} scored"
