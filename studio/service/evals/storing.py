"""Putting an experiment in the store, and finding one that the same command can go on with. It all blocks."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from decimal import Decimal
from hashlib import sha256
from typing import get_args
from uuid import uuid4

from studio.errors import InputError
from studio.graph.fields import Json
from studio.graph.python.references import relative_path
from studio.runtime.giving import Giving
from studio.runtime.inputs import digest
from studio.service.batch.ages import code_digests
from studio.service.batch.stored import check_concurrency, graph_columns
from studio.service.evals import judging, reading, scoring
from studio.service.evals.files.model import Case, Check, Eval, FunctionCheck, JudgeCheck
from studio.service.evals.results import Experiment, Mode
from studio.store import batch_plans, batches, experiments, stored_rows
from studio.store.database import Database
from studio.store.stored_rows import NewRow

MAX_REPEATS = 100


class Recipe:
    """All that decides an experiment's results."""

    def __init__(self, database: Database, eval: Eval, variant: str | None, mode: Mode, repeat: int) -> None:
        if mode not in get_args(Mode):
            raise InputError(f"The mode is {mode!r:.80}. Use one of: {', '.join(get_args(Mode))}.")
        if type(repeat) is not int or not 1 <= repeat <= MAX_REPEATS:
            raise InputError(f"repeat is {repeat!r:.80}. Give a whole number from 1 to {MAX_REPEATS}.")
        if not eval.cases:
            raise InputError(f"{eval.path.name} has no cases to run.")
        folder = database.folder
        self.eval, self.repeat, self.file = eval, repeat, relative_path(eval.path, folder)
        self.bundle, self.source = eval.bundle(variant), eval.source(folder)
        self.checks_bundle = checking = judging.checks_graph(eval)
        code = code_digests(self.bundle, self.source, folder)
        self.columns: dict[str, Json] = {
            "variant": variant,
            "mode": mode,
            "repeats": repeat,
            "recordings": relative_path(eval.recordings_path, folder),
            "checks": {
                name: _stored(check) | {"version": judging.version_of(eval, check)}
                for name, check in eval.checks.items()
            },
            "minimums": eval.minimums,
            "checks_graphs": checking and checking.version(folder).graphs,
            "code": code | (code_digests(checking, self.file, folder) if checking else {}),
        }
        cases = [(case.name, case.input, case.expected, case.answers, case.problem) for case in eval.cases]
        whole = json.dumps([self.columns, self.bundle.version(folder).digest, cases], default=str)
        self.fingerprint = sha256(whole.encode()).hexdigest()


def _stored(check: Check) -> dict[str, Json]:
    if isinstance(check, str):
        return {"kind": "expression", "rule": check}
    if isinstance(check, FunctionCheck):
        return {"kind": "function", "rule": check.call}
    return {"kind": "judge", "rule": f"{check.judge}: {check.rubric}", "check": asdict(check)}


def check_of(stored: Mapping[str, Json]) -> Check:
    if stored["kind"] == "judge":
        return JudgeCheck(**stored["check"])
    return FunctionCheck(stored["rule"]) if stored["kind"] == "function" else str(stored["rule"])


def unfinished(
    database: Database, eval: Eval, variant: str | None = None, mode: Mode = "reuse", repeat: int = 1
) -> Experiment | None:
    """The variant's latest experiment, if it was cut short and has this graph, Python, cases and options.

    That is by a crash, by Ctrl-C or by its budget. One that a person stopped is left as it is, and so is one
    that lacked recordings, since they may be there by now.
    """
    recipe = Recipe(database, eval, variant, mode, repeat)
    with database.read() as connection:
        row = next((it for it in experiments.of_file(connection, recipe.file) if it.variant == variant), None)
        if row is None or row.fingerprint != recipe.fingerprint or row.unrecorded:
            return None
        found, plan = reading.experiment_of(connection, row), batch_plans.require(connection, row.batch)
    return found if found.status in ("crashed", "stopped") and not plan.stopped else None


def create(
    database: Database, recipe: Recipe, budget: Decimal | None, concurrency: int, lease: str, *, by_cli: bool
) -> Experiment:
    """Store a new experiment whose cases are all to run, under this lease."""
    check_concurrency(concurrency)
    eval, token = recipe.eval, uuid4().hex
    name, inputs = batch_plans.EXPERIMENT + token, [case.input for case in eval.cases if not case.problem]
    runs = list(_runs(recipe))
    digests = {id(input): digest(input) for input in inputs}
    not_run = {check: asdict(score) for check, score in scoring.scores(eval.checks, None, None).items()}
    plan: batch_plans.Changes = {
        "graph": recipe.source,
        "folder": str(database.folder),
        "origin": recipe.file,
        "from_cli": by_cli,
        "budget": budget,
        "concurrency": concurrency,
        **graph_columns(database, recipe.bundle),
    }
    cases = [
        {
            "number": number,
            "name": case.name,
            "repeat": repeat,
            "expected": case.expected,
            "answers": case.answers or None,
            "scored": case.problem is not None,
            "status": None if case.problem is None else "invalid",
            "detail": case.problem,
            "scores": None if case.problem is None else not_run,
        }
        for number, case, repeat in runs
    ]
    own = recipe.columns | {
        "file": recipe.file,
        "batch": name,
        "fingerprint": recipe.fingerprint,
        "total": len(runs),
        "scored": sum(case.problem is not None for _, case, _ in runs),
        "unrecorded": 0,
        "sums": dict.fromkeys(eval.checks, "0"),
    }
    with Giving(database) as giving:
        _save_files(giving, eval)
        with database.write() as connection:
            own["number"] = number = experiments.next_number(connection, recipe.file)
            prefix = f"{_slug(eval.name)}-{number}-{token[:6]}"
            batch_plans.add(connection, name, **plan)
            batches.add(connection, name)
            rows = [_row(prefix, recipe, *run, digests.get(id(run[1].input))) for run in runs]
            stored_rows.add(connection, name, rows)
            batch_plans.hold_files(connection, name, inputs)
            experiments.add(connection, own, cases)
            experiments.ask_for_unstarted(connection, name)
            batch_plans.take(connection, name, lease, database.lease_seconds, by_cli=by_cli)
            return reading.experiment_of(connection, experiments.require(connection, recipe.file, number))


def _runs(recipe: Recipe) -> Iterator[tuple[int, Case, int]]:
    """Each with its row's number. The even numbers are left for checks, which so start before later cases."""
    each = ((case, repeat) for case in recipe.eval.cases for repeat in range(1, recipe.repeat + 1))
    return ((2 * index + 1, case, repeat) for index, (case, repeat) in enumerate(each))


def _save_files(giving: Giving, eval: Eval) -> None:
    named = {(path, file["name"]): file for case in eval.cases for path, file in case.unstored}
    for (path, name), file in named.items():
        if giving.save(path, name)["sha256"] != file["sha256"]:
            raise InputError(f"{path} has changed since {eval.path.name} was read. Run it again.")


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text)[:40].strip("-")


def _row(
    prefix: str, recipe: Recipe, number: int, case: Case, repeat: int, input_digest: str | None
) -> NewRow:
    parts = str(number // 2 // recipe.repeat + 1), _slug(case.name)
    key = "-".join(filter(None, dict.fromkeys(parts))) + (f".{repeat}" if recipe.repeat > 1 else "")
    return new_row(number, f"{prefix}-{key}", case.input, input_digest, case.problem)


def new_row(
    number: int, thread_id: str, input: dict[str, Json], input_digest: str | None, problem: str | None = None
) -> NewRow:
    return {
        "number": number,
        "line": 0,
        "key": str(number),
        "thread": thread_id if problem is None else None,
        "cells": None,
        "typed": None,
        "input": input,
        "input_digest": input_digest,
        "problem": problem,
        "on_disk": False,
    }
