"""The log of a command that runs unattended."""

from __future__ import annotations

import logging

from studio.cli.terminal import printable


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        """A line may quote a node's error, which must not steer the terminal that shows it."""
        return printable(super().formatMessage(record))


def start_log() -> None:
    """Write timestamped lines to stderr: Graph Studio's warnings, and what `studio.worker` says of runs."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    ours = logging.getLogger("studio")
    ours.handlers, ours.propagate = [handler], False
    logging.getLogger("studio.worker").setLevel(logging.INFO)
