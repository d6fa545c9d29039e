"""`eval`: running an eval file while the person watches, and telling how it went."""

from __future__ import annotations

import asyncio
import os
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from pathlib import Path
from time import monotonic

from studio.cli import eval_report, exit_codes
from studio.cli.eval_progress import EvalProgress
from studio.cli.graph_file import GraphFile, names_graph
from studio.cli.project import Project
from studio.cli.signals import interruptible
from studio.cli.terminal import Terminal
from studio.cli.wording import command_line
from studio.errors import InputError, NotFound, StoreError
from studio.graph.agent import SCRIPTED
from studio.service.evals import unused
from studio.service.evals.effects import real_calls
from studio.service.evals.evaluating import Trial
from studio.service.evals.files.finding import SUFFIXES, eval_files, evals_of
from studio.service.evals.files.model import Eval
from studio.service.evals.files.reading import read_eval
from studio.service.evals.findings import Findings
from studio.service.evals.junit import as_junit
from studio.service.evals.options import Options
from studio.text.files import write_bytes
from studio.text.wording import counted

_LISTED = 5


@dataclass(frozen=True)
class Request:
    file: str
    options: Options
    junit: str | None
    prune: bool
    yes: bool


def run(terminal: Terminal, db: str | None, temporal: str | None, request: Request) -> int:
    began, options = monotonic(), request.options
    junit = None if request.junit is None else _junit_target(request.junit)
    eval = read_eval(_eval_file(request.file))
    eval.bundle(options.variant)
    for warning in eval.warnings:
        terminal.note(str(warning), "yellow")
    trial = Trial(Project(db, GraphFile(eval.path), create=True).dispatcher(temporal), eval, options)
    if left := trial.experiment:
        scored = f"{left.scored:,} of {counted(left.total, 'run')} are scored"
        terminal.note(f"Going on with experiment {left.number}, which was cut short: {scored}.", "yellow")
        if left.scored:
            terminal.note(
                "Those stand. If a file that your Python reads has changed, run it again after this."
            )
    if not _may_call(terminal, trial, request.yes):
        terminal.note("Nothing was run.")
        return exit_codes.STOPPED
    progress, is_interrupted = EvalProgress(terminal), False
    try:
        with interruptible(), terminal.redrawing(progress):
            asyncio.run(trial.run(progress.hear))
    except KeyboardInterrupt:
        if trial.experiment is None:
            raise
        is_interrupted = True
    except StoreError as error:
        terminal.failure(StoreError(f"{error} Then run the same command again."))
        return exit_codes.FAILED
    found = trial.findings()
    if not terminal.as_json:
        eval_report.tell(terminal, found, monotonic() - began, _has_stand_ins(eval, options.variant))
    elif not found.experiment.passed:
        terminal.note(found.verdict, "red")
    if is_interrupted and found.experiment.status != "finished":
        terminal.note("Interrupted. The same command goes on from here.", "yellow")
    if junit is not None:
        write_bytes(junit, as_junit(found.experiment, found.cases))
    pruned = _prune(terminal, trial, found) if request.prune else None
    if terminal.as_json:
        terminal.document(asdict(found.evaluation()) | {"pruned": pruned})
    if found.experiment.status != "finished":
        return exit_codes.STOPPED
    return exit_codes.COMPLETED if found.experiment.passed else exit_codes.FAILED


def _eval_file(given: str) -> Path:
    path = Path(os.path.expanduser(given))
    if path.is_dir():
        inside = ", ".join(map(os.path.relpath, eval_files(path)[:_LISTED])) or f"NAME{SUFFIXES[0]}"
        raise InputError(f"{given} is a folder. Give an eval file, such as {inside}")
    if names_graph(given) and not given.lower().endswith(SUFFIXES) and path.exists():
        own = [os.path.relpath(file) for file in evals_of(path.resolve().parent, path.name)]
        advice = f"Run: {command_line(('studio', 'eval', own[0]))}" if own else f"Give NAME{SUFFIXES[0]}."
        raise InputError(f"{given} is a graph, and not an eval file. {advice}")
    if not path.exists():
        nearby = [str(file) for suffix in SUFFIXES for file in path.parent.glob(f"*{suffix}")]
        close = get_close_matches(str(path), nearby, 1, 0.4)
        raise NotFound(f"There is no file {given}." + (f" Did you mean {close[0]}?" if close else ""))
    return path


def _junit_target(given: str) -> Path:
    """Refuses now what would fail, or overwrite the user's work, once the cases have been paid for."""
    path = Path(os.path.expanduser(given))
    if path.is_dir():
        raise InputError(f'--junit names the folder "{given}". Give a file, such as results.xml.')
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(nearest, os.W_OK) or not (nearest.is_file() if nearest == path else nearest.is_dir()):
        raise InputError(f"Cannot write {given}. Give --junit another file.")
    if nearest == path and path.suffix.lower() != ".xml" and path.read_bytes()[:1] not in (b"", b"<"):
        raise InputError(f"{given} is not JUnit XML, and would be overwritten. Give --junit another file.")
    return path


def _may_call(terminal: Terminal, trial: Trial, yes: bool) -> bool:
    options = trial.options
    runs = len(trial.eval.cases) * options.repeat - (trial.experiment.scored if trial.experiment else 0)
    if runs < 2 or not (calls := real_calls(trial.eval, options.variant, options.mode)):
        return True
    which = "" if options.mode == "fresh" else ", wherever a call is not recorded yet"
    terminal.note(f"{counted(runs, 'run')} may make real calls{which}:", "yellow")
    for call in calls:
        terminal.note(f"  {call}", "yellow")
    return yes or not terminal.can_ask or (terminal.ask("Go on? [y/N] ") or "").casefold() in ("y", "yes")


def _has_stand_ins(eval: Eval, variant: str | None) -> bool:
    agents = [agent for graph in eval.bundle(variant).graphs for agent in graph.agents.values()]
    return any(agent.model == SCRIPTED for agent in (*agents, *eval.agents.values()))


def _prune(terminal: Terminal, trial: Trial, found: Findings) -> int:
    if not unused.is_complete(found):
        terminal.note("Nothing was pruned, since not every case and check ran to its end.", "yellow")
        return 0
    with interruptible():
        pruned = asyncio.run(unused.prune(trial, found))
    terminal.note(f"Dropped {counted(pruned.dropped, 'recording')} from {trial.eval.recordings_path.name}.")
    if pruned.spared:
        terminal.note(
            f"Kept {pruned.spared:,} more, which runs that do not replay to their end may yet use. "
            "Run these, and prune again:",
            "yellow",
        )
    for variant, repeat in pruned.spared_for.items():
        options = ("--variant", variant) if variant else ()
        words = ("studio", "eval", os.path.relpath(trial.eval.path), *options)
        terminal.note(f"  {command_line(words)}" + f" --repeat {repeat}" * (repeat > 1), "cyan")
    return pruned.dropped
