"""A node's way to say where the run goes next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import GenericAlias
from typing import Any

from studio.engine.porting import refuse_objects
from studio.graph.fields import END, as_name


@dataclass(frozen=True)
class Command:
    """Apply `update`, and go to the node or nodes in `goto` instead of following edges."""

    goto: str | Sequence[str] | None = None
    update: Mapping[str, Any] | None = None

    def __class_getitem__(cls, targets: object) -> GenericAlias:
        """`Command[Literal["a", "b"]]` may annotate a node. It declares nothing: jump edges do."""
        return GenericAlias(cls, targets)

    def targets(self) -> list[str] | None:
        if self.goto is None:
            return None
        given = self.goto if isinstance(self.goto, list | tuple) else [self.goto]
        refuse_objects(given)
        names: list[Any] = [as_name(name) for name in given]
        return [END if name == "__end__" else name for name in names]


def make_command(goto: str | Sequence[str] | None = None, update: Mapping[str, Any] | None = None) -> Command:
    """The same as `Command(goto, update)`."""
    return Command(goto, update)
