"""`check` and `export`."""

from __future__ import annotations

import glob
import os
from dataclasses import asdict, replace
from typing import Any

from studio.cli import exit_codes
from studio.cli.project import GraphFile, Project
from studio.cli.terminal import Terminal
from studio.errors import GraphError, InputError, Problem, StudioError
from studio.graph.checks import validate
from studio.service.wording import counted


def check(terminal: Terminal, references: list[str]) -> int:
    files = []
    for reference in references:
        # The shells of Windows leave patterns as they are.
        matches = [] if os.path.exists(reference) else sorted(glob.glob(reference, recursive=True))
        for file in matches or [reference]:
            problems = _problems(file)
            errors = sum(problem.severity == "error" for problem in problems)
            for problem in problems:
                terminal.result(str(problem), "red" if problem.severity == "error" else "yellow")
            counts = {"error": errors, "warning": len(problems) - errors}
            verdict = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
            terminal.result(f"{file}: {verdict or 'ok'}", "bold" if problems else "green")
            files.append(
                {"file": file, "ok": not errors, "problems": [asdict(problem) for problem in problems]}
            )
    is_sound = all(file["ok"] for file in files)
    terminal.document({"ok": is_sound, "files": files})
    return exit_codes.COMPLETED if is_sound else exit_codes.BAD_INPUT


def _problems(reference: str) -> list[Problem]:
    try:
        file = GraphFile.named(reference)
        problems = validate(file.read())
        return problems if file.variable is None else [replace(each, file=reference) for each in problems]
    except GraphError as error:
        return error.problems
    except StudioError as error:
        return [Problem(str(error))]


def export(
    terminal: Terminal, db: str | None, reference: str, out: str, thread_id: str | None, **options: Any
) -> None:
    from studio.diagram.export import export
    from studio.runtime.overlays import drawn_run

    file = GraphFile.named(reference)
    graph = file.read()
    if os.path.exists(out) and os.path.samefile(out, file.path):
        raise InputError(f"{out} is the graph's own file. Export to another.")
    if thread_id is not None:
        project = Project(db, file)
        if not project.began_from(thread := project.threads.summary(thread_id), file):
            raise InputError(
                f'Thread "{thread_id}" is a run of {thread.graph or "another graph"}, not of this.'
            )
        pinned, options["overlay"] = drawn_run(project.threads, thread_id)
        graph = pinned.model_copy(update={"layout": graph.layout})
    warnings: list[str] = []
    written = export(graph, out, on_warning=warnings.append, **options)
    for warning in warnings:
        terminal.note(warning, "yellow")
    terminal.result(f"Wrote {written}")
    terminal.document({"file": str(written), "warnings": warnings})
