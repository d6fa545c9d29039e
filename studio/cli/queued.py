"""The input that waits in a thread, in words."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from studio.cli.terminal import styled
from studio.cli.wording import at_a_glance
from studio.runtime.run import Run


def queued_lines(run: Run) -> Iterator[Text]:
    if run.queued:
        yield styled(("\nQueued until this turn completes", "bold"))
    for values in run.queued:
        yield styled("".join(f"  {name}={at_a_glance(value)}" for name, value in values.items()))
