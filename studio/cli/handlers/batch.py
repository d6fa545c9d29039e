"""`batch`: reading the rows, running those that are due, and telling how it went."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from studio.cli import exit_codes, report
from studio.cli.batch_progress import BatchProgress, tell_row
from studio.cli.graph_file import GraphFile, check_order
from studio.cli.project import Project
from studio.cli.signals import interruptible
from studio.cli.terminal import Terminal
from studio.errors import InputError, StoreError
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import dollars as budget_of
from studio.service.batch.batch import Batch, Result
from studio.service.batch.results import check_target, write_results
from studio.service.batch.rows import read_rows
from studio.store.batches import budget_advice
from studio.store.listing import Filter
from studio.text.wording import counted


@dataclass(frozen=True)
class Request:
    graph: str
    rows: Path
    name: str | None
    key: str | None
    decimal: str | None
    encoding: str | None
    concurrency: int
    budget: str | None
    out: Path | None
    latest: bool


def batch(terminal: Terminal, db: str | None, temporal: str | None, request: Request) -> int:
    check_order(request.graph, str(request.rows), "the rows")
    budget = None if request.budget is None else budget_of(request.budget)
    file = GraphFile.named(request.graph)
    bundle = Bundle.checked(file.read()).with_classes(lenient=True)
    rows = read_rows(request.rows, bundle.graphs[0], request.key, request.decimal, request.encoding)
    if rows.encoding_note:
        terminal.note(rows.encoding_note, "yellow")
    if request.out is not None:
        check_target(request.out, (request.rows, file.path))
    project = Project(db, file, create=True)
    name = request.rows.stem if request.name is None else request.name
    dispatcher = project.dispatcher(temporal)
    source = file.source(project.database.folder)
    dispatcher.prepare(bundle, source)
    batch = Batch(dispatcher, bundle, source, name, rows.rows, budget=budget, latest=request.latest)
    if not request.latest:
        _check_graph(terminal, project, name, file, bundle)
    for note in rows.notes if not terminal.as_json else ():
        terminal.note(note, "dim")
    before = batch.results()
    for result in before:
        if result.status in ("invalid", "changed"):
            tell_row(terminal, result)
    due = [result for result in before if result.is_due]
    progress, interrupted = BatchProgress(terminal, batch, len(before), len(due)), False
    try:
        with interruptible(), terminal.redrawing(progress):
            asyncio.run(batch.run(due, request.concurrency, progress.hear))
    except KeyboardInterrupt:
        interrupted = True
    except StoreError as error:
        terminal.failure(StoreError(f"{error} Then run the same command again."))
        return exit_codes.FAILED
    results = batch.results()
    if request.out is not None or terminal.as_json:
        batch.add_outputs(results)
    _advise(terminal, project, batch, results, interrupted)
    if request.out is not None:
        write_results(request.out, rows.columns, results)
    _sum_up(terminal, name, batch, before, results, request.out)
    return exit_codes.of(*(result.status for result in results))


def _check_graph(terminal: Terminal, project: Project, name: str, file: GraphFile, bundle: Bundle) -> None:
    """Refuse a batch that began with another graph, whose results would pass for this one's."""
    for thread in project.threads.summaries(Filter(prefix=f"{name}/"), limit=1):
        if not project.began_from(thread, file):
            raise InputError(
                f'The batch "{name}" was run with {thread.graph or "another graph"}. Choose another --name.'
            )
        if file.variable is None and not project.runs_on(thread, bundle):
            terminal.note(
                f"{thread.graph} has changed. Rows that have begun keep their version, "
                "unless you add --latest. Another --name runs all rows afresh.",
                "yellow",
            )


def _advise(
    terminal: Terminal, project: Project, batch: Batch, results: list[Result], interrupted: bool
) -> None:
    first = {result.status: result for result in reversed(results)}
    if "failed" in first:
        if lines := report.traceback_of(first["failed"].error):
            terminal.note(f"\nRow {first['failed'].row.number} failed here:\n{lines}")
        terminal.note("The same command tries the failed rows again.", "yellow")
    if "changed" in first:
        advice = (
            "To run changed rows, use another --name. If rows were added or moved, tell them apart by --key."
        )
        terminal.note(advice, "yellow")
    left = (result for result in results if result.status in ("paused", "stopped") and not result.is_due)
    if (waiting := next(left, None)) and waiting.thread_id:
        command = project.command("show", waiting.thread_id)
        terminal.note(f"Some rows wait for a person, in the editor or here: {command}", "yellow")
    if interrupted:
        terminal.note("Interrupted. The same command goes on from here.", "yellow")
    elif batch.budget is not None and batch.is_over_budget() and any(result.is_due for result in results):
        terminal.note(budget_advice(batch.budget), "yellow")


def _sum_up(
    terminal: Terminal, name: str, batch: Batch, before: list[Result], results: list[Result], out: Path | None
) -> None:
    counts, costs = Counter(result.status for result in results), batch.costs()
    skipped = sum(result.status == "completed" for result in before)
    parts = (
        f"{count:,} {status}"
        + (f" ({skipped:,} in earlier runs)" if status == "completed" and skipped else "")
        for status, count in counts.most_common()
    )
    terminal.result(f"Batch {name}, {counted(len(results), 'row')}: {', '.join(parts)}.", "bold")
    if costs.rows:
        terminal.result(report.spent(costs))
    terminal.result(f"Wrote {out}" if out else "Add --out FILE to get the results. No row runs twice.", "dim")
    terminal.document(
        {
            "name": name,
            "counts": counts,
            "cost": costs.to_dict()["total"],
            "example_cost": float(costs.example_total),
            "rows": [_as_json(result) for result in results],
        }
    )


def _as_json(result: Result) -> dict[str, Json]:
    return {
        "row": result.row.number,
        **{name: value for name, value in vars(result).items() if name != "row"},
        "cost": None if result.cost is None else float(result.cost),
        "example_cost": float(result.example_cost),
    }
