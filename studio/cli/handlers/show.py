"""`show`: print a thread's steps, state and pauses. It runs no user code and creates no store."""

from __future__ import annotations

from pathlib import Path

from studio.cli import report
from studio.cli.notifications import failure_lines
from studio.cli.project import Project
from studio.cli.queued import queued_lines
from studio.cli.saving import save_all
from studio.cli.terminal import Terminal
from studio.cli.thread_list import summary_json
from studio.cli.wording import at_a_glance
from studio.runtime.notify.failures import failures_of
from studio.runtime.recorded_calls import reused_by_visit
from studio.runtime.run import as_json
from studio.runtime.trace.history import Step
from studio.store.files import StoredFiles
from studio.text.wording import clock, counted, place

_OF_A_STEP = ("step", "kind", "node", "path", "discarded", "pinned")


def show(terminal: Terminal, db: str | None, thread_id: str) -> None:
    project = Project(db)
    run = project.threads.get(project.thread(thread_id).thread_id)
    thread, steps = project.threads.summary(thread_id), project.threads.history(thread_id)
    reused = reused_by_visit(project.database, thread_id)
    failures = failures_of(project.database, thread_id)
    if terminal.as_json:
        history = [
            {name: getattr(step, name) for name in _OF_A_STEP}
            | ({"reused": reused[step.iteration]} if step.iteration in reused else {})
            for step in steps
        ]
        more = {"history": history, "failed_notifications": [*map(vars, failures)]}
        return terminal.document(summary_json(thread) | as_json(run) | more)
    forked = f", forked from {thread.parent} at step {thread.parent_step}" if thread.parent else ""
    terminal.result(f"{thread.graph or 'A program'}, started {clock(thread.created)}{forked}", "dim")
    terminal.result("\nSteps", "bold")
    terminal.table(
        [
            (f"  {step.step}", _step_name(step, reused[step.iteration]), (_step_effect(step), "dim"))
            for step in steps
        ]
    )
    terminal.result("\nState", "bold")
    for name, value in run.state.items():
        terminal.result(report.labelled(name, value))
    terminal.result()
    for line in (*report.standing(project, run), *queued_lines(run)):
        terminal.result(line)
    for text in failure_lines(project, thread_id, failures):
        terminal.result(text, "yellow")
    return None


def save(terminal: Terminal, db: str | None, thread_id: str, folder: str) -> None:
    """Save the files in the state, and those that its pauses show."""
    project, saved = Project(db), []
    run = project.threads.get(project.thread(thread_id).thread_id)
    held = [run.state, *(pause.data for pause in run.pending)]
    for path in save_all(StoredFiles(project.database), held, Path(folder).expanduser()):
        terminal.result(str(path))
        saved.append(str(path))
    if not saved:
        terminal.note(f"Thread {run.thread_id} holds no files.")
    terminal.document({"saved": saved})


def _step_name(step: Step, reused: int) -> str:
    name = place(step.path, step.node) if step.kind == "node" else f"({step.kind})"
    name += f", {counted(reused, 'call')} reused" if reused else ""
    name += ", pinned" if step.pinned else ""
    return f"{name}, discarded" if step.discarded else name


def _step_effect(step: Step) -> str:
    if step.error:
        return f"failed with {step.error['type']}, handled"
    return "  ".join(f"{name}={at_a_glance(value)}" for name, value in step.updates.items())
