"""`batch`: reading the rows, running those that are due, and telling how it went."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from studio.cli import exit_codes, report
from studio.cli.batch_progress import BatchProgress, tell_row
from studio.cli.batch_source import Source
from studio.cli.graph_file import GraphFile, check_order
from studio.cli.notifications import send_own
from studio.cli.project import Project
from studio.cli.signals import interruptible
from studio.cli.terminal import Terminal
from studio.errors import InputError, StoreError
from studio.graph.fields import Json
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import dollars as budget_of
from studio.service.batch import stored
from studio.service.batch.batch import Batch, Result, check_restart
from studio.service.batch.results import check_target, marked_rows, write_results
from studio.store.batches import budget_advice
from studio.store.listing import Filter
from studio.store.outbox import Scope
from studio.text.wording import counted, numbered


@dataclass(frozen=True)
class Request:
    graph: str
    source: Source
    name: str | None
    concurrency: int
    budget: str | None
    out: Path | None
    columns: bool
    restart: list[str]
    latest: bool


def batch(terminal: Terminal, db: str | None, temporal: str | None, request: Request) -> int:
    for given in request.source.rows[:1]:
        check_order(request.graph, given, "the rows")
    budget = None if request.budget is None else budget_of(request.budget)
    restart = [status.strip() for given in request.restart for status in given.split(",")]
    check_restart(restart)
    if request.columns and request.out is None:
        raise InputError("--columns shapes the file of results. Add --out FILE.")
    file = GraphFile.named(request.graph)
    bundle = Bundle.checked(file.read()).with_classes(lenient=True)
    reading = request.source.read(bundle.graphs[0], file.path)
    name = reading.name if request.name is None else request.name
    if request.out is not None:
        reading = reading.without_results(request.out, name, lambda: Project(db, file).threads)
        check_target(request.out, (*reading.paths, file.path))
    rows = reading.rows
    for warning in filter(None, (rows.encoding_note, *rows.warnings)):
        terminal.note(warning, "yellow")
    project = Project(db, file, create=True)
    dispatcher = project.dispatcher(temporal)
    source = file.source(project.database.folder)
    dispatcher.prepare(bundle, source)
    batch = Batch(dispatcher, bundle, source, name, rows.rows, budget=budget, latest=request.latest)
    if not request.latest:
        _check_graph(project, name, file)
    for note in rows.notes if not terminal.as_json else ():
        terminal.note(note, "dim")
    origin = reading.table.name if reading.table else counted(len(rows.rows), "file")
    new = stored.NewBatch(name, source, bundle, origin, rows.columns, rows.rows, budget, request.concurrency)
    with stored.run_by_cli(project.database, new) as lease:
        restarted = batch.restart(restart) if restart else 0
        if restart:
            kept = ' Each old thread is kept, as "NAME/KEY (replaced N)".' * bool(restarted)
            terminal.note(f"Restarting {counted(restarted, 'row')}.{kept}")
        before = batch.results()
        if any(result.counts_as(status) for result in before for status in restart):
            terminal.note("A row that is running is not restarted. Wait for it, or stop it.", "yellow")
        for result in before:
            if result.status in ("invalid", "changed"):
                tell_row(terminal, result)
        due = [result for result in before if result.is_due]
        if not request.latest and file.variable is None and batch.keeps_older(due):
            terminal.note(
                f"{source} has changed. Rows that have begun keep their version, unless you add --latest.",
                "yellow",
            )
        progress, interrupted, stopped = BatchProgress(terminal, batch, len(before), len(due)), False, False
        try:
            with interruptible(), terminal.redrawing(progress):
                work = partial(batch.run, due, request.concurrency, progress.hear)
                stopped = not asyncio.run(stored.attended(project.database, name, lease, work))
        except KeyboardInterrupt:
            interrupted = True
        except StoreError as error:
            terminal.failure(StoreError(f"{error} Then run the same command again."))
            return exit_codes.FAILED
    send_own(terminal, project.database, Scope(batch=name))
    if stopped:
        terminal.note("The batch was stopped from the editor.", "yellow")
    results = batch.results()
    if request.out is not None or terminal.as_json:
        batch.add_outputs(results)
    _advise(terminal, project, batch, results, interrupted or stopped)
    if restarted and any(result.is_due for result in results):
        terminal.note("Leave --restart out to go on, or rows may start afresh once more.", "yellow")
    if request.out is not None:
        write_results(request.out, rows.columns, results, spread=request.columns)
        if not request.columns and request.out.suffix.lower() != ".xlsx":
            _warn_of_unmarked(terminal, results, request.out)
    _sum_up(terminal, name, batch, before, results, request.out)
    return exit_codes.of(*(result.status for result in results))


def _check_graph(project: Project, name: str, file: GraphFile) -> None:
    """Refuse a batch that was only ever run with other graphs, whose results would pass for this one's."""
    by_graph = {thread.graph: thread for thread in project.threads.summaries(Filter(prefix=f"{name}/"))}
    if by_graph and not any(project.began_from(thread, file) for thread in by_graph.values()):
        other = next(iter(by_graph)) or "another graph"
        raise InputError(f'The batch "{name}" was run with {other}. Choose another --name.')


def _advise(
    terminal: Terminal, project: Project, batch: Batch, results: list[Result], interrupted: bool
) -> None:
    first = {result.status: result for result in reversed(results)}
    if "failed" in first:
        if lines := report.traceback_of(first["failed"].error):
            terminal.note(f"\nRow {first['failed'].row.number} failed here:\n{lines}")
        terminal.note("The same command tries the failed rows again.", "yellow")
    if "changed" in first:
        has_moved = (row := first["changed"].row).key == str(row.number)
        advice = " If rows were added or moved, tell them apart by --key, under another --name." * has_moved
        terminal.note(f"To run changed rows afresh, add --restart changed.{advice}", "yellow")
    left = (result for result in results if result.status in ("paused", "stopped") and not result.is_due)
    if (waiting := next(left, None)) and waiting.thread_id:
        command = project.command("show", waiting.thread_id)
        if waiting.status == "paused" and waiting.reason:
            advice = "They go on under a server, or with the same command once their wait is over"
            terminal.note(f"Some rows wait for a time or a signal. {advice}. See: {command}", "yellow")
        else:
            terminal.note(f"Some rows wait for a person, in the editor or here: {command}", "yellow")
    if interrupted:
        terminal.note("Interrupted. The same command goes on from here.", "yellow")
    elif batch.budget is not None and batch.is_over_budget() and any(result.is_due for result in results):
        terminal.note(budget_advice(batch.budget), "yellow")


def _warn_of_unmarked(terminal: Terminal, results: list[Result], out: Path) -> None:
    completed = [result for result in results if result.status == "completed"]
    rejected, older = (sum(each.counts_as(status) for each in completed) for status in ("rejected", "older"))
    if marked := marked_rows(rejected, older):
        advice = "Add --columns, or write .xlsx, to tell which."
        terminal.note(f'{marked}, but {out} says only "completed". {advice}', "yellow")


def _sum_up(
    terminal: Terminal, name: str, batch: Batch, before: list[Result], results: list[Result], out: Path | None
) -> None:
    counts, costs = Counter(result.status for result in results), batch.costs()
    skipped = sum(result.status == "completed" for result in before)
    rejected = sum(result.status == "completed" and result.is_rejected for result in results)
    asides = {"in earlier runs": skipped, "rejected": rejected}
    aside = ", ".join(f"{count:,} {what}" for what, count in asides.items() if count)
    parts = (
        f"{count:,} {status}" + (f" ({aside})" if status == "completed" and aside else "")
        for status, count in counts.most_common()
    )
    terminal.result(f"Batch {name}, {counted(len(results), 'row')}: {', '.join(parts)}.", "bold")
    older: dict[str, list[int]] = {}
    for result in results:
        if result.older:
            older.setdefault(result.older, []).append(result.row.number)
    for change, numbers in older.items():
        terminal.result(
            f"From an older graph: {numbered('row', numbers)}. Changed since: {change}.", "yellow"
        )
    if older:
        terminal.result("To run them afresh on the graph as it is now, add --restart older.", "yellow")
    if costs.rows:
        terminal.result(report.spent(costs))
    terminal.result(f"Wrote {out}" if out else "Add --out FILE to get the results. No row runs twice.", "dim")
    terminal.document(
        {
            "name": name,
            "counts": counts,
            "cost": costs.to_dict()["total"],
            "example_cost": float(costs.example_total),
            "older": sum(map(len, older.values())),
            "rows": [_as_json(result) for result in results],
        }
    )


def _as_json(result: Result) -> dict[str, Json]:
    return {
        "row": result.row.number,
        **{name: value for name, value in vars(result).items() if name not in ("row", "schema")},
        "key": result.row.key or None,
        "rejected": result.is_rejected,
        "reviews": [
            {name: value for name, value in vars(review).items() if name != "scope"}
            for review in result.reviews
        ],
        "cost": None if result.cost is None else float(result.cost),
        "example_cost": float(result.example_cost),
    }
