"""Make, list and revoke named tokens, which give people and programs some of a server's rights.

Examples:
  studio token add ada --can answer
  studio token list
  studio token revoke ada
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

import typer

from studio.cli.commands.options import AsJson, Db, terminal_of

_Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose token it is: a person or a program.")]


def add(
    context: typer.Context,
    name: _Name,
    can: Annotated[
        list[str] | None, typer.Option(metavar="RIGHT", help="view, answer, run or edit. May be repeated.")
    ] = None,
    graph: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Only for this graph. May be repeated.")
    ] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Make a token, and show its secret this once. Running servers take it at once.

    `view` reads everything and changes nothing. `answer` opens the inbox and nothing else. `run` starts
    runs, and reads and continues its own. `edit` may do all that the server's own token may.

    Examples:
      studio token add ada --can answer
      studio token add shop --can run --graph support.graph.yaml --json
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import tokens as handler

    handler.add(terminal, db, name, can or [], graph or [])


def list_tokens(context: typer.Context, db: Db = None, as_json: AsJson = False) -> None:
    """List the tokens, with their rights and graphs. Their secrets are not stored.

    Examples:
      studio token list --json
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import tokens as handler

    handler.list_tokens(terminal, db)


def revoke(context: typer.Context, name: _Name, db: Db = None, as_json: AsJson = False) -> None:
    """End a token, with its open tabs and streams, on every server. Its runs go on.

    Examples:
      studio token revoke ada
    """
    terminal = terminal_of(context, as_json)
    from studio.cli.handlers import tokens as handler

    handler.revoke(terminal, db, name)


COMMANDS: dict[str, Callable[..., None]] = {"add": add, "list": list_tokens, "revoke": revoke}
