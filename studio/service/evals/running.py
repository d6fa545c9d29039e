"""An experiment under way: starting its cases, answering them, and scoring them as they end. It all blocks.

A case awaits one row of the batch at a time: first its own, and then, if there are judges or functions, the
one that runs those. It moves on in a transaction that checks the lease, so it is scored exactly once.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from studio.agents.recordings.file import tidy
from studio.agents.recordings.misses import NotRecorded
from studio.engine.execution import STOPPED
from studio.errors import Conflict, NotFound
from studio.graph.fields import Json
from studio.runtime.inputs import digest
from studio.service.batch import advancing
from studio.service.batch.advancing import Advance, Course, Pinned, Start
from studio.service.batch.ages import code_digests
from studio.service.evals import judging, scoring
from studio.service.evals.answering import answer_pauses
from studio.service.evals.results import Score
from studio.service.evals.storing import check_of, new_row
from studio.store import batch_plans, batches, experiments, lifecycle, rows, stored_rows
from studio.store.batch_plans import PlanRow
from studio.store.database import Connection, Database
from studio.store.lifecycle import Assignment
from studio.store.stored_rows import NewRow, StoredRow
from studio.text.files import Stamp, stamp


@dataclass
class _Moves:
    """What is to be stored for the cases whose threads are at rest."""

    changes: dict[int, dict[str, Any]] = field(default_factory=dict)  # by case
    wishes: list[int] = field(default_factory=list)  # rows
    new_rows: list[NewRow] = field(default_factory=list)
    crashed: list[str] = field(default_factory=list)  # threads

    def __bool__(self) -> bool:
        return bool(self.changes or self.wishes or self.crashed)


class Running(Course):
    """With `reloads`, the drivers would pick up Python that is edited meanwhile."""

    def __init__(self, database: Database, plan: PlanRow, graph: Pinned, reloads: bool) -> None:
        super().__init__(database, graph)
        with database.read() as connection:
            if (own := experiments.of_batch(connection, plan.name)) is None:
                raise NotFound("The experiment has been deleted.")
            self._unfollowed = [thread.id for thread in stored_rows.active(connection, plan.name)]
        self._own, self._reloads = own, reloads
        self._stamps: list[Stamp] = []
        self._checks = {name: check_of(check) for name, check in own.checks.items()}
        self._reads = scoring.reads_of(self._checks)
        self._checks_graph = Pinned(own.checks_graphs, database.folder) if own.checks_graphs else None
        self.has_python |= bool(self._checks_graph and self._checks_graph.has_python)
        self._check_code(plan)

    def _check_code(self, plan: PlanRow) -> None:
        """Refuse to mix the results of two versions of the Python."""
        folder, own = self.database.folder, self._own
        if (stamps := [stamp(folder / name) for name in own.code]) == self._stamps:
            return
        now = code_digests(self.graph, plan.graph, folder)
        now |= code_digests(self._checks_graph, own.file, folder) if self._checks_graph else {}
        self._stamps = stamps
        if changed := [name for name, then in own.code.items() if now.get(name) != then]:
            raise Conflict(
                f"{', '.join(changed)} changed after experiment {own.number} began, so it cannot go on. "
                "Start a new one, which reuses the recorded calls."
            )

    def prepare(self, plan: PlanRow) -> None:
        """Its digests are stored with it."""

    def start_of(self, plan: PlanRow, row: StoredRow) -> Start:
        own = self._own
        recordings = {
            "file": own.recordings,
            "mode": own.mode,
            "repeat": (row.number - 1) // 2 % own.repeats + 1,
        }
        changes: rows.Changes = {"experiment": own.key, "recordings": recordings}
        if row.number % 2 or self._checks_graph is None:
            return Start(self.graph, plan.graph, own.code, changes)
        changes["recordings"] = recordings | {"handles_misses": True}
        return Start(self._checks_graph, own.file, {}, changes)

    def note_granted(self, connection: Connection, asked: Sequence[StoredRow]) -> None:
        if numbers := [row.number for row in asked if row.number % 2]:
            experiments.note_started(connection, self._own.key, numbers)

    def end(self, connection: Connection, plan: PlanRow) -> None:
        """The lease is kept, since a thread may have ended after the cases were last looked at."""

    def step(self, assignment: Assignment, plan: PlanRow, most: int) -> Advance:
        if (moves := self._moves(plan)) and self._reloads:
            self._check_code(plan)
        retried = self._store(plan, moves)
        done = advancing.advance(assignment, plan, self, most)
        done.queued += [*retried, *self._unfollowed]
        self._unfollowed = []
        if done.is_idle:
            if not self._moves(plan):
                self._finish(plan)
            done.has_more = True
        return done

    def _finish(self, seen: PlanRow) -> None:
        with self.database.read() as connection:
            own = experiments.require(connection, self._own.file, self._own.number)
        # Tidying forgets which recordings a fresh run has made, and the cases that are left need to know.
        if own.mode == "reuse" or (own.mode == "fresh" and own.scored == own.total):
            tidy(self.database.folder / own.recordings)
        with self.database.write() as connection:
            plan = batch_plans.find(connection, seen.name, lock=True)
            if plan and (plan.lease, plan.budget) == (seen.lease, seen.budget):
                batch_plans.release(connection, plan.name)

    def _moves(self, plan: PlanRow) -> _Moves:
        moves = _Moves()
        with self.database.read() as connection:
            cases = experiments.awaited(connection, self._own)
            threads = [rows.find(connection, case.thread) for case in cases]
            has_budget = not advancing.is_over_budget(connection, plan)
        for case, thread in zip(cases, threads, strict=True):
            with suppress(NotFound):  # it has just been deleted, and will run anew
                if case.refusal is not None:
                    self._score(moves, case, thread, "failed" if thread else "invalid", case.refusal)
                elif thread is None or _is_cut_short(case, thread):
                    moves.wishes += [case.awaits] * has_budget
                else:
                    self._move(moves, case, thread)
        return moves

    def _move(self, moves: _Moves, case: Any, thread: rows.ThreadRow) -> None:
        status = lifecycle.status_of(thread)
        if status == "crashed" and thread.lost_workers < lifecycle.MAX_CRASHES:
            moves.crashed.append(thread.id)
        elif status == "paused":
            if fault := answer_pauses(self.database, thread, case.answers):
                self._score(moves, case, thread, status, fault)
            else:
                moves.wishes.append(case.awaits)
        elif status not in ("ready", "running"):
            self._score(moves, case, thread, status, thread.detail or thread.reason)

    def _score(
        self, moves: _Moves, case: Any, thread: rows.ThreadRow | None, status: str, detail: str | None
    ) -> None:
        if case.awaits != case.number:
            moves.changes[case.number] = self._judged(case, thread, detail or status)
            return
        if thread is not None and thread.version != self.graph.stored.digest:
            status, detail = (
                "invalid",
                "It was resumed on another version of the graph than the experiment's.",
            )
        changes: dict[str, Any] = {"status": status, "detail": None if status == "completed" else detail}
        facts = None
        if thread is not None:
            known = scoring.facts_of(self.database, thread.id, case.input, case.expected, self._reads)
            changes |= {name: getattr(known, name) for name in ("cost", "seconds", "calls", "reused")}
            if status == "completed":
                facts, changes["output"] = known, known.output
        if facts is None or self._checks_graph is None:
            scores = _as_json(scoring.scores(self._checks, facts, None))
            changes |= self._scored(scores, [thread and thread.error])
        else:
            own = {name: check for name, check in self._checks.items() if isinstance(check, str)}
            changes |= {"scores": _as_json(scoring.scores(own, facts, None)), "awaits": case.number + 1}
            input = judging.checks_input(facts)
            moves.new_rows.append(new_row(case.number + 1, f"{case.thread}.checks", input, digest(input)))
            moves.wishes.append(case.number + 1)
        moves.changes[case.number] = changes

    def _judged(self, case: Any, thread: rows.ThreadRow | None, ending: str) -> dict[str, Any]:
        """Add judges' and functions' scores. They need nothing of the case's thread, which may be gone."""
        checks = {name: check for name, check in self._checks.items() if not isinstance(check, str)}
        state = scoring.checked_in(self.database, thread.id, checks) if thread else {}
        facts = scoring.Facts({}, case.expected, case.output, None, None, case.cost, case.seconds)
        scores = case.scores | _as_json(scoring.scores(checks, facts, state, ending))
        errors = [thread and thread.error, *(state.get(judging.error_channel(name)) for name in checks)]
        return self._scored(scores, errors)

    def _scored(self, scores: dict[str, Json], errors: Sequence[Json]) -> dict[str, Any]:
        is_missing = any(error and error["type"] == NotRecorded.__name__ for error in errors)
        is_unrecorded = is_missing and self._own.mode == "offline"
        return {"scores": scores, "scored": True, "awaits": None, "unrecorded": is_unrecorded}

    def _store(self, seen: PlanRow, moves: _Moves) -> list[str]:
        """Gives the crashed threads that are queued again."""
        if not moves:
            return []
        with self.database.write() as connection:
            plan = batch_plans.find(connection, seen.name, lock=True)
            if plan is None or plan.lease != seen.lease:
                return []
            stored_rows.add(connection, plan.name, moves.new_rows)
            if moves.wishes:
                experiments.ask(connection, plan.name, moves.wishes)
            for number, changes in moves.changes.items():
                experiments.change_case(connection, self._own.key, number, changes)
            if scored := [each for each in moves.changes.values() if each.get("scored")]:
                experiments.count_scores(connection, plan.name, scored)
            return [thread_id for thread_id in moves.crashed if _retry(connection, plan, thread_id)]


def _is_cut_short(case: Any, thread: rows.ThreadRow) -> bool:
    if thread.phase != "stopped":
        return thread.phase == "ready"
    was_halted = case.halted and thread.reason == STOPPED.reason
    return was_halted or thread.reason == "interrupted" or batches.has_met_budget(thread)


def _retry(connection: Connection, plan: PlanRow, thread_id: str) -> bool:
    """False if it has ended after all, or is gone."""
    with suppress(NotFound):
        thread = lifecycle.lock(connection, thread_id)
        if lifecycle.may("retry", thread) and thread.lost_workers < lifecycle.MAX_CRASHES:
            lifecycle.retry(connection, thread)
            rows.change(connection, thread.key, batch_budget=plan.budget)
            return True
    return False


def _as_json(scores: dict[str, Score]) -> dict[str, Json]:
    return {name: asdict(score) for name, score in scores.items()}
