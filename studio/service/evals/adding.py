"""Adding a stored run to an eval file, with its files and its recorded calls. All of it blocks.

The case is written last, so what a crash leaves is completed by adding the run again.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from pathlib import Path
from types import EllipsisType

from studio.agents.recordings import file as recordings
from studio.errors import Conflict, InputError
from studio.graph.fields import Json
from studio.graph.file_values import FileValue, files_in
from studio.graph.merge import same
from studio.graph.model import Graph
from studio.graph.python.source import find_definition
from studio.runtime.inputs import digest, first_input
from studio.runtime.recorded_calls import recordings_of
from studio.secrets import known_secrets, redact_json
from studio.service.evals.files.checks import DEFAULT_CHECK, default_rule
from studio.service.evals.files.editing import Editor, new_eval
from studio.service.evals.files.expectations import (
    OPTIONAL,
    expected_for,
    failing,
    reads_expected,
    type_expected,
)
from studio.service.evals.files.finding import evals_of
from studio.service.evals.files.model import FACTS, Case, Check, Eval, FunctionCheck, JudgeCheck
from studio.service.evals.files.reading import Build, open_source
from studio.service.evals.files.source import Source
from studio.service.evals.run_case import RunCase, case_of_run
from studio.service.workspace.project import Project
from studio.store.database import Database
from studio.store.files import StoredFiles
from studio.text.files import EDITING

_CHANGED = "This case was changed meanwhile. Add the run again to see it as it is."
_NOTHING_EXPECTED = "Say what is expected, or the case would have nothing to be checked by."


@dataclass(frozen=True)
class Outcome:
    """What became of a run. With no `name` nothing was written: a person must say what is expected."""

    file: str  # in the project
    name: str | None
    is_new: bool
    expected: Json
    type: str  # that the checks take `expected` for
    rules: dict[str, str]  # the expressions that read it
    failing: list[str]  # those of them that this run does not pass
    notes: list[str]


class Adding:
    """One run on its way into an eval file."""

    def __init__(
        self, project: Project, database: Database, thread_id: str, build: Build | None = None
    ) -> None:
        project.check_writable()
        self._project, self._database, self._thread_id, self._build = project, database, thread_id, build
        self._run, self._files = case_of_run(database, thread_id), StoredFiles(database)

    def choices(self) -> list[str]:
        """The eval files of the run's graph."""
        return [self._project.relative(file) for file in evals_of(self._project.folder, self._run.graph)]

    def add(self, file: str | None = None, expected: Json | EllipsisType = ...) -> Outcome:
        """With no `file`, the graph's first is used, or one is made. A case that is there is not changed."""
        run, is_told = self._run, expected is not ...
        with EDITING:
            editor = self._editor(file or next(iter(self.choices()), None))
            found, notes, doubts = editor.eval, list(run.notes), list(run.doubts)
            checks, rule = dict(found.checks), _missing_rule(found, run)
            checks |= {"": rule} if rule else {}
            if not is_told:
                expected = self._own_output(checks, doubts)
            case = Case("", run.input, redact_json(expected), run.answers)
            twin = editor.twin_of(case)
            if doubts and not is_told and (twin is None or twin.expected is None):
                return self._outcome(found, replace(case, name=""), checks, False, doubts)
            if is_told and twin and twin.expected is not None and not same(twin.expected, case.expected):
                raise Conflict(_CHANGED)
            first_input(found.graph, run.input)  # before any file is written
            unstored = [] if twin else saved_files(self._project, self._files, found, run.input)
            self._record(found, twin or case)
            case = twin or editor.add(replace(case, unstored=unstored))
            if twin and twin.expected is None:
                editor.set_expected(twin.name, redact_json(expected))
                case = replace(twin, expected=redact_json(expected))
            if rule:
                notes.append(f'No check read "expected", so the check "{editor.add_check(rule)}" was added.')
            notes += [*run.doubts, *self._caveats(editor.eval)]
            return self._outcome(editor.eval, case, editor.eval.checks, twin is None, notes)

    def correct(self, added: Outcome, expected: Json) -> Outcome:
        """Say what the output should have been. Raises `Conflict` if someone else has said otherwise."""
        if expected is None:
            raise InputError(_NOTHING_EXPECTED)
        if added.name is None:
            return self.add(added.file if self._project.resolve(added.file).exists() else None, expected)
        project, expected = self._project, redact_json(expected)
        path = project.resolve(added.file)
        with EDITING:
            editor = Editor(open_source(path, project.fence), self._build)
            now = next(
                (case.expected for case in editor.eval.cases if case.name == added.name), added.expected
            )
            if not same(now, added.expected) and not same(now, expected):
                raise Conflict(_CHANGED)
            editor.set_expected(added.name, expected)
        case = Case(added.name, {}, expected)
        return self._outcome(editor.eval, case, editor.eval.checks, added.is_new, added.notes)

    def _editor(self, file: str | None) -> Editor:
        project = self._project
        if file is not None:
            return Editor(open_source(project.resolve(file), project.fence), self._build)
        where = project.folder / self._run.graph
        path, content = new_eval(where)
        graph = Editor(Source(project.resolve(path), project.fence, {path: content}), self._build).eval.graph
        path, content = new_eval(where, {DEFAULT_CHECK: _rule_for(graph, self._run)})
        project.write_schema()
        return Editor(Source(path, project.fence, {path: content}), self._build)

    def _own_output(self, checks: dict[str, Check], doubts: list[str]) -> Json:
        try:
            expected = expected_for(checks, self._run.facts)
        except InputError as error:
            doubts += [] if doubts else [str(error)]
            return None
        doubts += ["The run gave no output."] if expected is None and not doubts else []
        return expected

    def _record(self, found: Eval, case: Case) -> None:
        """A recording names the input that it serves, which is now the case's."""
        made, input = recordings_of(self._database, self._thread_id), digest(case.input)
        made = [each.model_copy(update={"input": input[: len(each.input)]}) for each in made]
        recordings.add(self._project.resolve(found.recordings_path), made, self._files)

    def _caveats(self, found: Eval) -> list[str]:
        notes = []
        if found.bundle().version(self._project.folder).digest != self._run.version:
            notes.append("The graph has changed since this run, so its recorded calls may not be asked for.")
        if any(isinstance(check, JudgeCheck) for check in found.checks.values()):
            notes.append("Run the eval once before you use --offline, so that its judges are recorded too.")
        reading = [name for name, check in found.checks.items() if reads_expected(check)]
        if reading and found.minimums.keys().isdisjoint(reading):
            notes.append(f'The check "{reading[0]}" has no minimum, so it is reported but fails nothing.')
        if str(self._project.folder) in str(self._run.facts["output"]).replace("\\\\", "\\"):
            notes.append("The output holds this project's path, which will differ on another machine.")
        if any(files_in(self._run.answers)):
            notes.append("A file in an answer is not saved with the case.")
        return notes

    def _outcome(
        self, found: Eval, case: Case, checks: dict[str, Check], is_new: bool, notes: list[str]
    ) -> Outcome:
        return Outcome(
            self._project.relative(found.path),
            case.name or None,
            is_new,
            case.expected,
            type_expected(found.graph, checks),
            {name: str(check) for name, check in checks.items() if reads_expected(check)},
            failing(checks, self._run.facts, case.expected),
            notes,
        )


def saved_files(
    project: Project, files: StoredFiles, found: Eval, input: Json
) -> list[tuple[Path, FileValue]]:
    """Write the files in a case's input beside the eval file."""
    saved = []
    for value in files_in(input):
        content = files.read(value)
        for secret, name in known_secrets().items():
            if secret.encode(errors="replace") in content:
                raise InputError(f'"{value["name"]}" holds the value of {name}, so the case was not added.')
        path = found.path.with_name(f"{found.name}.eval.files") / value["sha256"][:12] / value["name"]
        project.write(path, content)
        saved.append((path, value))
    return saved


def _missing_rule(found: Eval, run: RunCase) -> str | None:
    """The check to add, if none would read `expected`. A judge is shown it, and a function may take it."""
    for check in found.checks.values():
        if reads_expected(check) or isinstance(check, JudgeCheck):
            return None
        if isinstance(check, FunctionCheck) and _may_take_expected(check.call, found):
            return None
    return OPTIONAL + _rule_for(found.graph, run)


def _may_take_expected(call: str, found: Eval) -> bool:
    definition = find_definition(call, found.path.parent)
    if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
        return True
    names = {each.arg for each in ast.walk(definition.args) if isinstance(each, ast.arg)}
    takes_all = definition.args.kwarg is not None or "case" in names or names.isdisjoint(FACTS)
    return takes_all or "expected" in names


def _rule_for(graph: Graph, run: RunCase) -> str:
    """Of a chat with no output channel, the last message is checked."""
    chats = [
        name for name, channel in graph.state.items() if channel.type == "messages" and name.isidentifier()
    ]
    if (
        graph.output is None
        and len(chats) == 1
        and run.facts["state"].get(chats[0]) != run.input.get(chats[0])
    ):
        return f"state.{chats[0]}[-1].content == expected"
    return default_rule(graph)
