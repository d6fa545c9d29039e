"""The `studio` command: its subcommands, and every error turned into a message and an exit code."""

from __future__ import annotations

import signal
import sys
from threading import Thread
from typing import Annotated, Any

import typer

from studio.cli import exit_codes
from studio.cli.arguments import arranged
from studio.cli.commands import batch, editor, evals, files, mcp, runs, serve, threads, tokens, worker
from studio.cli.terminal import Terminal
from studio.errors import InputError, StudioError

COMMANDS = (
    editor.edit,
    runs.run,
    runs.resume,
    runs.signal,
    batch.batch,
    evals.eval,
    threads.show,
    threads.threads,
    threads.fork,
    threads.stop,
    threads.notify,
    threads.cost,
    threads.prune,
    files.check,
    files.export,
    serve.serve,
    mcp.mcp,
    worker.worker,
)
_NAMES = [*(command.__name__ for command in COMMANDS), "token"]

_EPILOG = """\b
Examples:
  studio                                    open the editor on this folder
  studio run review.graph.yaml --set topic=tides
  studio resume 3f2a9c --choice approve
  studio batch review.graph.yaml topics.csv --out results.csv
  studio eval triage.eval.yaml --against last
  studio run --help                         more on one command

Exit codes: 0 completed, 1 failed, 2 bad input, 3 paused, 4 stopped.
"""

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _help(documented: object) -> dict[str, Any]:
    text, _, examples = (documented.__doc__ or "").partition("Examples:")
    lines = "".join(f"\n  {line.strip()}" for line in examples.strip().splitlines())
    return {"help": text.rstrip(), "epilog": f"\b\nExamples:{lines}"}


for command in COMMANDS:
    app.command(**_help(command))(command)
_token = typer.Typer(rich_markup_mode=None, **_help(tokens))
for name, subcommand in tokens.COMMANDS.items():
    _token.command(name, **_help(subcommand))(subcommand)
app.add_typer(_token, name="token")


@app.callback(epilog=_EPILOG, invoke_without_command=True)
def studio(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Draw, run and debug agent graphs. Without a command, open the editor."""
    if version:
        from importlib.metadata import version as version_of

        context.obj.result(f"studio {version_of('graph-studio')}")
        raise typer.Exit


def execute(arguments: list[str]) -> int:
    """Carry out a command line, and give its exit code."""
    terminal, examples = Terminal(), ""
    try:
        code = app(arranged(arguments, _NAMES), prog_name="studio", standalone_mode=False, obj=terminal)
        terminal.flush()
        if code == exit_codes.INTERRUPTED:
            terminal.failure(InterruptedError("Interrupted."))
        return int(code or 0)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        advice = f"See `{context.command_path if context else 'studio'} --help`."
        refusal: Exception = InputError(f"{error.format_message().rstrip('.')}. {advice}")
        if context and context.parent:
            examples = context.command.epilog.removeprefix("\b\n")
    except StudioError as error:
        refusal = error
    except OSError as error:
        what = error.filename or "the output or the working directory"
        refusal = StudioError(f"Cannot use {what}: {error.strerror or error}.")
    terminal.use_json("--json" in arguments)
    terminal.failure(refusal)
    if examples:
        terminal.note(examples, "dim")
    return exit_codes.BAD_INPUT


def _suspend() -> None:
    """Ctrl-Z waits for the end of a write, or no other process could write until this one goes on."""
    from studio.store.file_locks import between_writes

    with between_writes():
        signal.raise_signal(signal.SIGSTOP)


def main() -> None:
    if hasattr(signal, "SIGTSTP") and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
        signal.signal(signal.SIGTSTP, lambda *_: Thread(target=_suspend, daemon=True).start())
    try:
        code = execute(sys.argv[1:])
    except KeyboardInterrupt:
        code = exit_codes.INTERRUPTED
    # Python now waits for any thread that a node left behind, and Ctrl-C should end that without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(code)
