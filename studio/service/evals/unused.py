"""Dropping the recordings that no case uses any more.

Stored experiments cannot tell which those are: they may be of an older graph, or on another machine. So each
variant and repeat is replayed offline, in a store that is then thrown away.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from studio.agents.recordings.file import opened, tidy
from studio.agents.recordings.recording import Recording
from studio.runtime.inputs import digest
from studio.runtime.reading import ThreadReader
from studio.runtime.recorded_calls import INPUT_DIGITS, used_by
from studio.service.evals import judging
from studio.service.evals.evaluating import Trial
from studio.service.evals.findings import Findings
from studio.service.evals.options import Options
from studio.service.evals.results import CaseResult
from studio.service.evals.storing import MAX_REPEATS
from studio.service.in_process import InProcess
from studio.store.database import Database


@dataclass(frozen=True)
class Pruned:
    dropped: int
    spared: int  # recordings that no replay reached, but that lie beyond the node where one broke off
    spared_for: dict[str | None, int]  # those replays' variants, each with its highest repeat


def is_complete(found: Findings) -> bool:
    """Whether every case and every check ran to its end, and so used all the recordings that it needs."""
    outcomes = {score.outcome for case in found.cases for score in case.scores.values()}
    return found.experiment.status == "finished" and outcomes <= {"scored"}


async def prune(trial: Trial, found: Findings) -> Pruned:
    """After an experiment that `is_complete`."""
    eval, file = trial.eval, opened(trial.eval.recordings_path)
    file.refresh()
    recordings = {each.key: each for each in file.all()}
    unused = recordings.keys() - _used(trial.database, found.cases)
    beyond: dict[str | None, set[str]] = {}
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        closing(Database(Path(scratch, "replays.db"), trial.database.folder)) as database,
    ):
        for variant in (None, *eval.variants):
            repeats = min(max((recordings[key].repeat for key in unused), default=0), MAX_REPEATS)
            if repeats > (trial.options.repeat if variant == trial.options.variant else 0):
                replay = Trial(InProcess(database), eval, Options(variant, mode="offline", repeat=repeats))
                await replay.run()
                cases = replay.findings().cases
                unused -= _used(database, cases)
                beyond[variant] = set(_beyond(replay, cases, recordings))
    spared = {variant: keys & unused for variant, keys in beyond.items() if keys & unused}
    stale = unused.difference(*spared.values())
    file.refresh()  # what another process has recorded meanwhile is kept
    dropped = tidy(eval.recordings_path, {each.key for each in file.all()} - stale)
    highest = {variant: max(recordings[key].repeat for key in keys) for variant, keys in spared.items()}
    return Pruned(dropped, len(unused - stale), highest)


def _used(database: Database, cases: Sequence[CaseResult]) -> set[str]:
    return used_by(database, [it for case in cases for it in (case.thread_id, case.checks_thread_id) if it])


def _beyond(replay: Trial, cases: Sequence[CaseResult], recordings: dict[str, Recording]) -> Iterator[str]:
    """What runs that broke off may yet use: their case's recordings at later nodes, and the judges'."""
    checking = judging.checks_graph(replay.eval)
    judges = checking.graphs[0].nodes if checking else ()
    inputs = {case.name: digest(case.input)[:INPUT_DIGITS] for case in replay.eval.cases}
    known, reader = set(inputs.values()), ThreadReader(replay.database)
    by_run: dict[tuple[int, str | None], list[Recording]] = defaultdict(list)
    for each in recordings.values():
        is_verdict = each.node in judges and each.input not in known
        by_run[each.repeat, None if is_verdict else each.input].append(each)
    for case in (case for case in cases if case.status != "completed"):
        reached = {recordings[key].node for key in _used(replay.database, [case]) & recordings.keys()}
        if case.thread_id and (error := reader.get(case.thread_id).error):
            reached.add(error["node"])
        yield from (each.key for each in by_run[case.repeat, inputs[case.name]] if each.node not in reached)
        yield from (each.key for each in by_run.pop((case.repeat, None), ()))
