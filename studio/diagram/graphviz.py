"""Runs Graphviz. It holds the GIL and can take long or crash, so each call gets a process of its own."""

from __future__ import annotations

import subprocess
import sys
from functools import lru_cache

from studio.errors import StudioError

TIME_LIMIT = 60.0
LARGE = 150  # nodes, beyond which Graphviz trades quality for speed

_CANNOT_LOAD = 3
_PROGRAM = f"""
import sys
try:
    import pygraphviz
except (ImportError, OSError) as error:
    print(error, file=sys.stderr)
    sys.exit({_CANNOT_LOAD})
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode("utf-8"))
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""
_LIBRARIES = (
    "It needs a few system libraries. On Debian or Ubuntu: "
    "apt-get install libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1. "
    "On Fedora: dnf install glib2 libX11 libXext libXrender expat."
)


@lru_cache(maxsize=32)
def run_dot(source: str, format: str, time_limit: float = TIME_LIMIT) -> str:
    """Lays out DOT text, and returns it in one of Graphviz's output formats."""
    try:
        # -P keeps the working directory off the path: a user's file must not stand in for a module.
        done = subprocess.run(
            [sys.executable, "-P", "-c", _PROGRAM, format],
            input=source.encode("utf-8"),
            capture_output=True,
            timeout=time_limit,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise StudioError(
            f"Graphviz did not lay out the graph within {time_limit:g} s. Move parts of it into subgraphs."
        ) from None
    if done.returncode == 0:
        return done.stdout.decode("utf-8")
    lines = done.stderr.decode("utf-8", "replace").strip().splitlines()
    cause = lines[-1] if lines else f"exit code {done.returncode}"
    if done.returncode == _CANNOT_LOAD:
        advice = (
            _LIBRARIES if ".so" in cause else "Install it again: pip install --force-reinstall pygraphviz"
        )
        raise StudioError(f"Graphviz, which lays out graphs, cannot be loaded ({cause}). {advice}")
    raise StudioError(f"Graphviz could not lay out the graph ({cause}). Place its nodes under `layout`.")
