"""How a thread stands, in words: why it rests, what it waits for, and the command that takes it further."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from studio.cli.project import Project
from studio.cli.readable import in_lines
from studio.cli.terminal import styled
from studio.cli.wording import coloured, to_read
from studio.graph.fields import Json
from studio.runtime.costs import CostReport, cost_report, in_words
from studio.runtime.run import Pause, Run, is_wait
from studio.text.wording import clock, place

_PAUSES_SHOWN = 20


def traceback_of(error: dict[str, Json] | None) -> str:
    """The user's own frames. A node that raises `InputError` refuses its input, and its message says all."""
    return "" if error is None or error["type"] == "InputError" else str(error.get("traceback", "")).rstrip()


def standing(project: Project, run: Run) -> Iterator[Text]:
    if run.status == "failed" and (lines := traceback_of(run.error)):
        yield styled(lines)
    why = None if run.status == "paused" else run.detail or run.reason
    yield styled(f"Thread {run.thread_id} ", coloured(run.status), f": {why}" if why else ".")
    costs = cost_report(project.database, run.thread_id)
    if costs.rows:
        yield spent(costs)
    if run.status == "paused":
        for pause in run.pending[:_PAUSES_SHOWN]:
            yield Text()
            if is_wait(pause):
                yield from _wait(project, run, pause)
            else:
                yield from question(pause)
                yield from _answers(project, run, pause)
        if (more := len(run.pending) - _PAUSES_SHOWN) > 0:
            yield styled(f"\nAnd {more:,} more: {project.command('show', run.thread_id, '--json')}")
        if any(is_wait(pause) and pause.deadline for pause in run.pending):
            yield from _how_it_goes_on(project, run)
    elif run.status == "running":
        for pause in islice(filter(is_wait, run.pending), _PAUSES_SHOWN):
            yield from _wait(project, run, pause)
    elif run.status != "completed":
        options = ("--budget", "USD") if run.reason == "budget" else ()
        yield styled("To go on: ", (project.command("resume", run.thread_id, *options), "cyan"))


def _wait(project: Project, run: Run, pause: Pause) -> Iterator[Text]:
    yield styled((f"{place(pause.path, pause.node)}: ", "yellow"), (pause.message, "bold"))
    if pause.kind == "signal":
        node = project.threads.bundle(run.thread_id).graph_at(pause.path).nodes.get(pause.node)
        value = ("--value", "VALUE") if getattr(node, "into", None) else ()
        yield styled(
            (f"  {project.command('signal', run.thread_id, *value, then=pause.data['signal'])}", "cyan")
        )


def _how_it_goes_on(project: Project, run: Run) -> Iterator[Text]:
    thread = project.threads.summary(run.thread_id)
    if not thread.runnable:
        yield styled(f"\nAfter that time, run {thread.graph or 'its program'} again with this thread's id.")
    elif thread.queue is not None:
        yield styled("\nAt that time, a `studio worker` goes on with it.")
    else:
        yield styled(
            "\nAt that time it goes on by itself, if `studio serve` or the editor is running. If not:"
        )
        yield styled((f"  {project.command('resume', run.thread_id)}", "cyan"))


def spent(costs: CostReport) -> Text:
    total = in_words(costs.known_total, costs.example_total, costs.unpriced_calls)
    return styled((" ".join((f"Cost: {total}.", *costs.notes())), "dim"))


def question(pause: Pause) -> Iterator[Text]:
    yield styled((f"{place(pause.path, pause.node)}: ", "yellow"), (pause.message, "bold"))
    editable = pause.data.get("edit", {})
    is_call, shown = pause.kind == "tool", pause.data.get("show", {})
    for name, value in {**(pause.data["arguments"] if is_call else shown), **editable}.items():
        yield _readable(f"{name} (editable)" if name in editable else name, value)
    for name, value in shown.items() if is_call else ():  # a channel may have an argument's name
        yield _readable(f"state.{name}", value)
    if pause.deadline is not None:
        yield styled((f"  Answer by {clock(pause.deadline, zone=True)}.", "dim"))


def _readable(name: str, value: Json) -> Text:
    return labelled(name, in_lines(value) if isinstance(value, dict | list) else value)


def labelled(name: str, value: object) -> Text:
    text = to_read(value).rstrip()
    line = styled((f"  {name}:", "dim"), "\n" + textwrap.indent(text, "    ") if "\n" in text else f" {text}")
    line.overflow = "fold"
    return line


def _answers(project: Project, run: Run, pause: Pause) -> Iterator[Text]:
    ways: list[tuple[str, ...]] = [("--choice", choice) for choice in pause.choices]
    # The command may be run much later, and must then answer what is shown here or nothing.
    shown = ("--pause", pause.id, "--revision", str(pause.revision))
    for way in ways or [() if pause.kind == "step" else ("--value", "TEXT")]:
        yield styled((f"  {project.command('resume', run.thread_id, *way, *shown)}", "cyan"))
