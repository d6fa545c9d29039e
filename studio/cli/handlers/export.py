"""`export`: a graph, or one of its runs, as a diagram or as Python."""

from __future__ import annotations

import os
from typing import Any

from studio.cli.graph_file import GraphFile, check_order
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.diagram.export import export as write_export
from studio.errors import InputError
from studio.runtime.overlays import drawn_run


def export(
    terminal: Terminal, db: str | None, reference: str, out: str, thread_id: str | None, **options: Any
) -> None:
    check_order(reference, out, "the file to write")
    out = os.path.expanduser(out)
    file = GraphFile.named(reference)
    graph = file.read()
    if os.path.exists(out) and os.path.samefile(out, file.path):
        raise InputError(f"{out} is the graph's own file. Export to another.")
    if thread_id is not None:
        project = Project(db, file)
        if not project.began_from(thread := project.thread(thread_id), file):
            raise InputError(
                f'Thread "{thread_id}" is a run of {thread.graph or "another graph"}, not of this.'
            )
        pinned, options["overlay"] = drawn_run(project.threads, thread_id)
        graph = pinned.model_copy(
            update={"layout": graph.layout, "notes": graph.notes, "triggers": graph.triggers}
        )
    warnings: list[str] = []
    written = write_export(graph, out, on_warning=warnings.append, **options)
    for warning in warnings:
        terminal.note(warning, "yellow")
    terminal.result(f"Wrote {written}")
    terminal.document({"file": str(written), "warnings": warnings})
