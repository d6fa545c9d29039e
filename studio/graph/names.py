"""Finds a free name for a node or other part that has none, or whose name is taken."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import chain, count

from studio.graph.fields import RESERVED


def free_names(wanted: str, taken: Container[str], stem: str | None = None) -> Iterator[str]:
    """`wanted`, then `stem_2`, `stem_3`...: each that is not taken by the time it is asked for."""
    names = chain([wanted], (f"{stem or wanted}_{number}" for number in count(2)))
    return (name for name in names if name not in taken and name not in RESERVED)


def free_name(wanted: str, taken: Container[str]) -> str:
    """`wanted` if it is free. A copy of `draft_2` is `draft_3`, not `draft_2_2`."""
    return next(free_names(wanted, taken, re.sub(r"_\d+$", "", wanted)))
