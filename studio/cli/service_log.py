"""The log of a command that runs unattended."""

from __future__ import annotations

import logging


def start_log() -> None:
    """Write timestamped lines to stderr: Graph Studio's warnings, and what `studio.worker` says of runs."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    ours = logging.getLogger("studio")
    ours.handlers, ours.propagate = [handler], False
    logging.getLogger("studio.worker").setLevel(logging.INFO)
