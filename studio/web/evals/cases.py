"""Changing an eval's cases from its page: adding one, and taking a run's result as what is expected."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from studio.errors import Conflict, InputError
from studio.graph.fields import Json
from studio.graph.mentions import channels_written
from studio.graph.merge import same
from studio.secrets import redact_json
from studio.service.evals.adding import saved_files
from studio.service.evals.facts import facts_of
from studio.service.evals.files.editing import Editor, set_expected
from studio.service.evals.files.expectations import expected_for, needs_expected, type_expected
from studio.service.evals.files.model import Case, Eval
from studio.service.evals.files.reading import open_source
from studio.service.evals.results import CaseResult
from studio.service.studio import Studio
from studio.service.workspace.bookmarks import NoBookmarks
from studio.text.files import EDITING
from studio.web.debugger.input_form import InputForm, wanted_input
from studio.web.debugger.state_form import StateForm
from studio.web.evals.reading import read_file
from studio.web.kit import Banner, Dialog, Field, Text, TextBox, toast
from studio.web.records.expected import expected_field, read_expected
from studio.web.records.readable import show_readable
from studio.web.values import ValueField, as_text


class CaseEdits:
    """`edited` is called with the name of the case."""

    def __init__(self, studio: Studio, path: str, edited: Callable[[str], Awaitable[None]]) -> None:
        self._studio, self._path, self._edited = studio, path, edited
        self._build = studio.python_graphs.agreed
        self._form: Dialog | None = None

    @property
    def _is_asking(self) -> bool:
        """As at the second click of two."""
        return self._form is not None and bool(self._form.value)

    async def _read(self) -> Eval:
        self._studio.project.check_writable()
        await self._studio.flush()
        file = await asyncio.to_thread(read_file, self._studio, self._path)
        return file.eval if file.eval and file.is_sound else file.runnable()

    async def add(self) -> None:
        eval = await self._read()

        async def add(case: Case) -> None:
            added = await asyncio.to_thread(self._add, eval, case)
            await self._edited(added.name)

        if not self._is_asking:
            self._form = _CaseForm(self._studio, self._path, eval, add).open()

    def _add(self, eval: Eval, case: Case) -> Case:
        project = self._studio.project
        with EDITING:
            editor = Editor(open_source(eval.path, project.fence), self._build)
            if twin := editor.twin_of(case):
                raise Conflict(f'The case "{twin.name}" has this input already.')
            case.unstored.extend(saved_files(project, self._studio.files, eval, case.input))
            return editor.add(case)

    async def accept(self, run: CaseResult) -> None:
        """`run` is the one that was on the screen. The file must stay as the dialog shows it."""
        eval, studio = await self._read(), self._studio
        case = next((each for each in eval.cases if each.name == run.name), None)
        if case is None or not same(case.input, dict(run.input)):
            raise Conflict("The file no longer has this case with this input. Run the eval again first.")
        value, doubt = await asyncio.to_thread(self._result, eval, run)

        async def write(value: Json) -> None:
            how = partial(set_expected, seen=eval.seen, fence=studio.project.fence, build=self._build)
            await asyncio.to_thread(how, eval.path, run.name, redact_json(value))
            toast("Accepted. Run the eval to score the case again.", "ok")
            await self._edited(run.name)

        if not self._is_asking:
            self._form = _AcceptForm(self._path, eval, case, value, doubt, write).open()

    def _result(self, eval: Eval, run: CaseResult) -> tuple[Json, str]:
        """In the shape in which the checks read `expected`, or else why there is none."""
        if run.thread_id is None:
            raise Conflict("This run has been deleted. Run the eval again first.")
        facts = facts_of(self._studio.database, run.thread_id, run.input, run.expected)
        try:
            return expected_for(eval.checks, facts.values()), ""
        except InputError as error:
            return run.expected, f"{error} Type what is expected."


def _expected_field(eval: Eval, label: str, value: Json, on_enter: Callable[[], object]) -> ValueField:
    kind = type_expected(eval.graph, eval.checks)
    return expected_field(label, value, kind, eval.graph, eval.checks, eval.cases, on_enter=on_enter)


class _AcceptForm(StateForm[Json]):
    def __init__(
        self,
        path: str,
        eval: Eval,
        case: Case,
        value: Json,
        doubt: str,
        write: Callable[[Json], Awaitable[None]],
    ) -> None:
        super().__init__("Accept as expected", "Accept", write, ("expected", path, case.name))
        with self.body:
            Text(as_text(case.name, 300), "s-muted s-wrap")
            if doubt:
                Banner().classes("s-batch-notice").show(doubt)
            with Field("Expected until now"):
                show_readable(case.expected)
            self._field = _expected_field(eval, "Expected from now on", value, self.send)

    def fields(self) -> list[ValueField]:
        return [self._field]

    def values(self) -> Json:
        return read_expected(self._field, is_needed=False)


class _CaseForm(InputForm):
    """The channels that other cases fill come first, or else conversations and what no node writes."""

    def __init__(self, studio: Studio, path: str, eval: Eval, add: Callable[[Case], Awaitable[None]]) -> None:
        graph = eval.graph
        written = {name for node in graph.nodes.values() for name in channels_written(node)}
        chats = {name for name, channel in graph.state.items() if channel.type == "messages"}
        usual = {name for case in eval.cases for name in case.input} or graph.state.keys() - (written - chats)
        self._first = [name for name in graph.state if name in {*usual, *wanted_input(graph, {})}]

        def start(input: Mapping[str, Json]) -> Awaitable[None]:
            return add(Case(self._name.value.strip(), redact_json(dict(input)), redact_json(self._expected)))

        marks = NoBookmarks(studio.folder, path)
        super().__init__(studio, graph, {}, {}, marks, start, "Add", first=self._first, key=("case", path))
        self.set_title("Add case")
        self._must_expect = any(map(needs_expected, eval.checks.values())) or not eval.checks
        with self.body:
            self._field = _expected_field(eval, "Expected", None, self.send)
            with Field("Name", "Without one, the case is named after its input."):
                self._name = TextBox("Name", on_enter=self.send)
        self.kept.keep(self._field, "case")
        self.kept.keep_text("name", self._name)

    def values(self) -> dict[str, Json]:
        """A default that is shown is written too, so that the case stays the same if the graph's changes."""
        values, state = super().values(), self._graph.state
        shown = {name: state[name].default for name in self._first if state[name].type != "messages"}
        self._expected = read_expected(self._field, is_needed=self._must_expect)
        return {name: value for name, value in shown.items() if value is not None} | values
