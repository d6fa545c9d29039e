"""The arguments and options that several commands have."""

from __future__ import annotations

from typing import Annotated

import typer

from studio.cli.terminal import Terminal

File = Annotated[str, typer.Argument(metavar="FILE", help="A graph file, or file.py:graph.")]
Thread = Annotated[str, typer.Argument(metavar="THREAD", help="The thread's id.")]
Db = Annotated[
    str | None,
    typer.Option("--db", metavar="PATH|URL", help="The store, in place of the project's .studio/studio.db."),
]
Temporal = Annotated[
    str | None,
    typer.Option(
        "--temporal", metavar="HOST:PORT", help="Run on the `studio worker` processes of this Temporal."
    ),
]
Host = Annotated[str, typer.Option(metavar="H", help="The address to listen on.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A channel's value, read by its type. KEY=@FILE gives a file, or its text.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The encoding of data files that are not Unicode, such as cp1250."),
]
Latest = Annotated[
    bool, typer.Option("--latest", help="Go on with the graph as it is now, not as it was at the start.")
]
MaxIterations = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="How often one node may run in a cycle.")
]
Budget = Annotated[str | None, typer.Option(metavar="USD", help="Stop once the thread has spent this much.")]


def terminal_of(context: typer.Context, as_json: bool) -> Terminal:
    terminal: Terminal = context.obj
    return terminal.use_json(as_json)
