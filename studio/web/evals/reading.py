"""What an eval's page shows, read from its file and from the store. All of this blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from studio.errors import GraphError, InputError, NotFound, Problem, StudioError
from studio.service.evals import reading
from studio.service.evals.comparison import CaseChange, Comparison, compare
from studio.service.evals.files.finding import eval_name, graph_named
from studio.service.evals.files.model import Case, Eval
from studio.service.evals.files.reading import check_expectations, eval_of, in_order, open_source
from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.staleness import changed_since
from studio.service.evals.summary import Summary, by_name, summary
from studio.service.studio import Studio
from studio.store import experiments as stored
from studio.store import stored_rows
from studio.text.files import Stamp, stamp
from studio.web.evals.wording import FAULTS, mark_of

NONE = 0  # in the place of the number of the experiment to compare with


@dataclass(frozen=True, eq=False)
class EvalFile:
    path: str
    eval: Eval | None = None  # as much as could be read
    problems: Sequence[Problem] = ()  # that prevent a run
    graph: str | None = None  # its path, if the project has it
    exists: bool = True
    is_sound: bool = False  # though it may have nothing to check yet
    stamps: Mapping[Path, Stamp] = field(default_factory=dict)

    @property
    def is_stale(self) -> bool:
        """Its graphs and their Python are left to the project's watcher."""
        return any(stamp(file) != seen for file, seen in self.stamps.items())

    @property
    def lacks_only_cases(self) -> bool:
        return self.eval is not None and not self.eval.cases and self.is_sound

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.name: case for case in self.eval.cases} if self.eval else {}

    def runnable(self) -> Eval:
        if not self.exists:
            raise NotFound(f"There is no file {self.path} in the project.")
        if self.eval is None or self.problems:
            raise InputError("\n".join(placed(each, self.path) for each in self.problems[:5]))
        return self.eval


def read_file(studio: Studio, path: str) -> EvalFile:
    project = studio.project
    file = project.resolve(path)
    stamps, graph = {file: stamp(file)}, None
    if not stamps[file]:
        return EvalFile(path, exists=False, stamps=stamps)
    try:
        source = open_source(file, project.fence)
        with suppress(StudioError):
            if isinstance(rows := source.data.get("cases"), str):
                rows_file = project.resolve(file.parent / rows)
                stamps[rows_file] = stamp(rows_file)
        with suppress(StudioError):
            where, name = graph_named(str(source.data.get("graph")), file.parent, project.fence)
            graph = project.relative(where) + (f":{name}" if name else "") if where.is_file() else None
        found = eval_of(source, studio.python_graphs.agreed)
        is_sound = found is not None and not source.has_errors
        if found is not None:
            check_expectations(source, found)
    except StudioError as error:
        problems = error.problems if isinstance(error, GraphError) else [Problem(str(error))]
        return EvalFile(path, None, problems, graph, stamps=stamps)
    stamps = (
        {each: stamp(each) for each in {case.file for case in found.cases} if each} | stamps
        if found
        else stamps
    )
    problems = [each for each in in_order(source) if each.severity == "error"]
    return EvalFile(path, found, problems, graph, stamps=stamps, is_sound=is_sound)


def title_of(file: EvalFile) -> str:
    """Its graph's name, if the two files are named alike. Otherwise its own."""
    name, eval = eval_name(Path(file.path)), file.eval
    is_namesake = eval is not None and eval.graph_path.name.partition(".")[0] == name
    return (eval.graph.name if eval and is_namesake else None) or name


def is_in(problem: Problem, path: str) -> bool:
    return Path(problem.file or path).name == Path(path).name


def placed(problem: Problem, path: str) -> str:
    """With its line, and with its file if that is not the eval file at `path`."""
    if not is_in(problem, path):
        return str(replace(problem, file=Path(str(problem.file)).name))
    return f"Line {problem.line}: {problem.message}" if problem.line else problem.message


@dataclass(frozen=True)
class CaseLine:
    name: str
    case: Case | None  # as the file now has it
    old: Sequence[CaseResult]
    new: Sequence[CaseResult]
    change: CaseChange | None
    is_failing: bool
    is_unstable: bool

    @property
    def is_changed(self) -> bool:
        return self.change is not None and self.change.moved


@dataclass(frozen=True)
class Shown:
    experiments: Sequence[Experiment]  # the newest first
    lines: Mapping[str, CaseLine]
    new: Experiment | None = None
    old: Experiment | None = None
    summary: Summary | None = None
    comparison: Comparison | None = None
    changed: Sequence[str] = ()  # since `new` ran
    is_example: bool = False  # whether it has spent at scripted models' prices


def _baseline(new: Experiment, experiments: Sequence[Experiment]) -> Experiment | None:
    """The last that finished before it: of the same variant, or else of none, or else of any."""
    return max(
        (each for each in experiments if each.number < new.number),
        key=lambda it: (it.is_baseline, it.variant == new.variant, it.variant is None, it.number),
        default=None,
    )


class Results:
    """Reads the experiments of one file, and the cases of the two that are shown only when they change."""

    def __init__(self, studio: Studio, path: str) -> None:
        self._database, self._path = studio.database, path
        self._kept: dict[int, tuple[Experiment, list[CaseResult]]] = {}
        self._changed: tuple[object, list[str]] = None, []

    def read(self, file: EvalFile, number: int | None, against: int | None) -> Shown:
        """By default the latest experiment, against its `_baseline`."""
        with suppress(NotFound):  # one was deleted meanwhile
            return self._read(file, number, against)
        return self._read(file, number, against)

    def _read(self, file: EvalFile, number: int | None, against: int | None) -> Shown:
        experiments = reading.experiments(self._database, self._path)
        by_number = {each.number: each for each in experiments}
        new = by_number.get(number or NONE) or next(iter(experiments), None)
        if new is None:
            lines = {
                name: CaseLine(name, case, (), (), None, False, False) for name, case in file.cases.items()
            }
            return Shown((), lines)
        old = by_number.get(against or NONE)
        if against != NONE and old in (None, new):
            old = _baseline(new, experiments)
        self._kept = {each.number: (each, self._cases(each)) for each in (old, new) if each}
        runs = self._kept[new.number][1]
        totals = summary(new, runs)
        comparison = compare(self._kept[old.number], (new, runs)) if old else None
        changes = {case.name: case for case in comparison.cases} if comparison else {}
        olds, news = by_name(self._kept[old.number][1] if old else ()), by_name(runs)
        lines = {
            name: CaseLine(
                name,
                file.cases.get(name),
                olds.get(name, ()),
                news.get(name, ()),
                changes.get(name),
                mark_of(news.get(name, ()), new.checks) in FAULTS.values(),
                name in totals.unstable,
            )
            for name in dict.fromkeys([*news, *file.cases, *olds])
        }
        changed = self._changed_since(file, new, runs)
        return Shown(experiments, lines, new, old, totals, comparison, changed, self._is_example(new))

    def _changed_since(self, file: EvalFile, new: Experiment, runs: list[CaseResult]) -> list[str]:
        if self._changed[0] != (key := (file, new.number, new.created)):
            eval = None if file.problems else file.eval
            try:
                self._changed = key, changed_since(self._database, eval, new, runs) if eval else []
            except (GraphError, InputError):  # Run eval says why
                self._changed = key, []
        return self._changed[1]

    def _is_example(self, new: Experiment) -> bool:
        with self._database.read() as connection:
            batch = stored.require(connection, new.file, new.number).batch
            return bool(stored_rows.spending(connection, batch).scripted)

    def _cases(self, experiment: Experiment) -> list[CaseResult]:
        seen, cases = self._kept.get(experiment.number, (None, []))
        is_same = seen == experiment and experiment.status == "finished"
        return cases if is_same else reading.cases(self._database, experiment)
