"""Reading an eval file, with its graph, its variants and its cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from studio.agents.recordings import file as recordings
from studio.errors import GraphError, InputError, NotFound, Problem, StudioError, did_you_mean
from studio.graph.expressions.value_types import fits, type_of
from studio.graph.fence import Fence
from studio.graph.files.from_data import shown_path
from studio.graph.files.graph_file import SUFFIXES as GRAPH_SUFFIXES
from studio.graph.files.graph_file import read_graph
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.sdk.built import graph_of
from studio.service.evals.files.cases import read_cases
from studio.service.evals.files.checks import read_agents, read_checks, read_minimums
from studio.service.evals.files.expectations import needs_expected, type_expected
from studio.service.evals.files.finding import SUFFIXES, graph_named, is_eval_file
from studio.service.evals.files.model import Case, Eval
from studio.service.evals.files.source import KEYS, Source
from studio.service.evals.files.variants import read_variants

Build = Callable[[Path, str], Graph]


def read_eval(path: str | Path, *, fence: Fence | None = None, build: Build | None = None) -> Eval:
    """Read an eval file, or raise `GraphError` with its faults. A case that cannot run has a `problem`.

    A graph that is named as `file.py:name` is built in this process, unless there is a `fence`. Then only
    `build` can give it.
    """
    source = open_source(path, fence)
    found = eval_of(source, build)
    if found is not None:
        check_expectations(source, found)
    if found is None or source.has_errors:
        raise errors_in(source)
    return found


def problems_of(path: str | Path) -> list[Problem]:
    """All that `studio check` says of an eval file. A case that cannot run is an error here."""
    source = open_source(path, None)
    if found := eval_of(source, None):
        check_expectations(source, found)
        told = {(it.file, it.line) for it in source.problems if it.severity == "error"}
        faults = (_at(case, case.problem) for case in found.cases if case.problem)
        source.problems += [it for it in faults if (it.file, it.line) not in told]
        source.problems += _doubts(found) if not source.has_errors else []
        source.problems += recordings.check(found.recordings_path)
    return sorted(in_order(source), key=lambda problem: problem.severity != "error")


def _at(case: Case, message: str, severity: Literal["error", "warning"] = "error") -> Problem:
    return Problem(
        f'Case "{case.name}": {message}', severity, file=shown_path(case.file), line=case.line or None
    )


def _doubts(found: Eval) -> Iterator[Problem]:
    """The cases whose `expected` could never be met."""
    wanted = type_expected(found.graph, found.checks)
    needing = [name for name, check in found.checks.items() if needs_expected(check)]
    for case in found.cases:
        if case.expected is None and needing:
            yield _at(case, f'It has no "expected", which the check "{needing[0]}" reads.', "warning")
        elif not fits(given := type_of(case.expected), wanted):
            advice = " Put it in quotes." if wanted == "string" and given not in ("list", "object") else ""
            message = f'"expected" has the type {given}, but is compared with the type {wanted}.{advice}'
            yield _at(case, message, "warning")


def errors_in(source: Source) -> GraphError:
    return GraphError([problem for problem in in_order(source) if problem.severity == "error"])


def open_source(path: str | Path, fence: Fence | None) -> Source:
    if not is_eval_file(path):
        raise InputError(f"{path} is not an eval file. Its name should end in {SUFFIXES[0]}.")
    fence = fence or Fence()
    return Source(fence.check(Path(path), str(path)), fence)


def in_order(source: Source) -> list[Problem]:
    """The eval file's own problems by line, and then those of the files that it names."""
    problems = dict.fromkeys(source.problems)
    return sorted(problems, key=lambda it: (it.file != source.shown, it.file or "", it.line or 0))


def eval_of(source: Source, build: Build | None) -> Eval | None:
    """As much as can be read, which is nothing without the graph. The faults are left in `source`."""
    source.check_keys({key: None for key in source.data if key != "$schema"}, KEYS)
    named = _read_graph(source, build)
    base = named[2] if named else None
    graph = base.graphs[0] if base else None
    agents = read_agents(source)
    checks = read_checks(source, graph, agents)
    minimums = read_minimums(source, checks)
    varied = read_variants(source, base)
    cases = read_cases(source, [base, *varied.values()] if base else [], checks)
    if named is None:
        return None
    return Eval(
        source.path,
        named[0],
        named[1],
        cases,
        checks,
        minimums,
        agents,
        {name: source.data["variants"][name] or {} for name in varied},
        dict([(None, named[2]), *varied.items()]),
        source.digest.hexdigest(),
        [problem for problem in source.problems if problem.severity == "warning"],
    )


def _read_graph(source: Source, build: Build | None) -> tuple[Path, str | None, Bundle] | None:
    given = source.data.get("graph")
    if not isinstance(given, str) or not given.strip():
        source.report('"graph" should name the graph, as in graph: triage.graph.yaml.', "graph")
        return None
    try:
        file, variable = graph_named(given, source.folder, source.fence)
        if not file.exists():
            hint = did_you_mean(given, (each.name for each in source.folder.glob("*.graph.*")))
            raise NotFound(f"There is no file {given} beside the eval file.{hint}")
        if variable is None:
            if is_eval_file(file) or file.suffix.lower() not in (".yaml", ".yml", ".json"):
                raise InputError(f"{given} is not a graph. Give NAME{GRAPH_SUFFIXES[0]} or file.py:name.")
            return file, None, Bundle.checked(read_graph(file).model_copy(update={"fence": source.fence}))
        if build is not None:
            return file, variable, Bundle.gathered(build(file, variable))
        if source.fence.folder is not None:
            raise InputError(f"Building {given} runs its file. Open that graph first, or use `studio eval`.")
        return file, variable, Bundle.checked(graph_of(f"{file}:{variable}"))
    except GraphError as error:
        for problem in error.problems:
            source.report(f"In its graph: {problem}", "graph")
    except StudioError as error:
        source.report(str(error), "graph")
    return None


def check_expectations(source: Source, found: Eval) -> None:
    """An eval that has nothing to check must not pass."""
    if source.has_errors:
        return
    if not found.cases:
        message = 'It has no cases. List some under "cases", or open a run and press Add to eval.'
        source.report(message, "cases")
    elif not source.data.get("checks") and all(map(_expects_nothing, found.cases)):
        source.report('Nothing would be checked. Give the cases an "expected", or add "checks".', "cases")


def _expects_nothing(case: Case) -> bool:
    return case.expected is None and case.problem is None
