"""`check`: the problems of each graph and eval file that the arguments name."""

from __future__ import annotations

import glob
import os
from dataclasses import asdict, replace
from pathlib import Path

from studio.cli import exit_codes
from studio.cli.graph_file import GraphFile
from studio.cli.terminal import Terminal
from studio.errors import GraphError, Problem, StudioError
from studio.graph.checks.validation import validate
from studio.graph.files.graph_file import EVAL_SUFFIXES, SUFFIXES
from studio.graph.python.references import relative_path
from studio.service.workspace.project import Project
from studio.service.workspace.webhook_problems import webhook_problems
from studio.store.location import project_folder
from studio.text.wording import counted


def check(terminal: Terminal, references: list[str]) -> int:
    files = []
    for file in (file for reference in references for file in _files(reference)):
        problems = _problems(file)
        errors = sum(problem.severity == "error" for problem in problems)
        for problem in problems:
            terminal.result(str(problem), "red" if problem.severity == "error" else "yellow")
        counts = {"error": errors, "warning": len(problems) - errors}
        verdict = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        terminal.result(f"{file}: {verdict or 'ok'}", "bold" if problems else "green")
        files.append({"file": file, "ok": not errors, "problems": [asdict(problem) for problem in problems]})
    is_sound = all(file["ok"] for file in files)
    terminal.document({"ok": is_sound, "files": files})
    return exit_codes.COMPLETED if is_sound else exit_codes.BAD_INPUT


def _files(reference: str) -> list[str]:
    """A folder's graphs and evals, or the matches of a pattern, which Windows's shells do not expand."""
    path, found = os.path.expanduser(reference), []
    if os.path.isdir(path):
        files = Project(path).files((*SUFFIXES, *EVAL_SUFFIXES))
        found = [relative_path(file, Path.cwd()) for file in files]
    elif not os.path.exists(path):
        found = sorted(glob.glob(path, recursive=True))
    return found or [reference]


def _problems(reference: str) -> list[Problem]:
    try:
        if reference.lower().endswith(EVAL_SUFFIXES):
            from studio.service.evals.files.reading import problems_of

            return problems_of(os.path.expanduser(reference))
        file = GraphFile.named(reference)
        problems = validate(graph := file.read())
        if graph.triggers and file.variable is None:
            problems += webhook_problems(Project(_project_of(file.path)), graph)
        return problems if file.variable is None else [replace(each, file=reference) for each in problems]
    except GraphError as error:
        return error.problems
    except StudioError as error:
        return [Problem(str(error))]


def _project_of(file: Path) -> Path:
    folder = project_folder(file).resolve()
    return folder if file.resolve().is_relative_to(folder) else file.resolve().parent
