"""`token add`, `token list` and `token revoke`. They run no user code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from studio.cli.graph_file import GraphFile, names_graph
from studio.cli.project import Project
from studio.cli.terminal import Terminal
from studio.errors import InputError
from studio.graph.fence import Fence
from studio.graph.fields import Json
from studio.service import tokens
from studio.store.tokens import Token, listed
from studio.text.wording import clock


def add(terminal: Terminal, db: str | None, name: str, can: Sequence[str], graphs: Sequence[str]) -> None:
    token = tokens.described(name, [right.strip() for each in can for right in each.split(",")], graphs)
    files = [_graph_file(graph) for graph in graphs]
    database = Project(db, files[0] if files else None, create=True).database
    token = replace(token, graphs=sorted({_path(file, database.folder) for file in files}) or None)
    secret = tokens.add(database, token)
    terminal.document(_json(token) | {"token": secret})
    terminal.result(secret)
    if not terminal.as_json:
        terminal.note(
            f'Added "{name}" to {database.backend.shown}. Copy the token now: it is not shown again.\n'
            "Send it as `Authorization: Bearer TOKEN`, or add ?token=TOKEN to the server's address.",
            "dim",
        )


def list_tokens(terminal: Terminal, db: str | None) -> None:
    found = listed(Project(db).database)
    terminal.document([*map(_json, found)])
    if found:
        heading = [(title, "dim") for title in ("NAME", "CAN", "MADE", "GRAPHS")]
        rows = [(t.name, ",".join(t.rights), clock(t.created), ", ".join(t.graphs or ["all"])) for t in found]
        terminal.table([heading, *rows])
    elif not terminal.as_json:
        terminal.note("There are no named tokens. `studio token add` makes one.", "dim")


def revoke(terminal: Terminal, db: str | None, name: str) -> None:
    tokens.revoke(Project(db).database, name)
    terminal.document({"name": name, "revoked": True})
    terminal.result(f'Revoked "{name}".')


def _graph_file(reference: str) -> GraphFile:
    file = GraphFile.named(reference)
    if not names_graph(reference) or file.variable == "":
        raise InputError(f"{reference} is not a graph. Give a graph file, or file.py:graph.")
    return file


def _path(file: GraphFile, folder: Path) -> str:
    Fence(folder).check(file.path, str(file.path))
    return file.source(folder)


def _json(token: Token) -> dict[str, Json]:
    return {"name": token.name, "can": token.rights, "graphs": token.graphs, "created": token.created}
