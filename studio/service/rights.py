"""Who may do what. This is the one place that decides it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from studio.errors import Forbidden
from studio.store.reach import NOTHING, Reach

Right: TypeAlias = Literal["view", "answer", "run", "edit"]
RIGHTS: tuple[Right, ...] = get_args(Right)

Action: TypeAlias = Literal["list graphs", "view", "read", "answer", "start", "continue", "change"]

NO_RIGHT = "This token does not have the right to do that."

# For each action, the rights that allow it on any thread, and those that allow it on the caller's own.
_ALLOWED: dict[Action, tuple[set[Right], set[Right]]] = {
    "list graphs": ({"view", "run", "edit"}, set()),  # their paths, descriptions and channels
    "view": ({"view", "edit"}, set()),  # a graph's definition, costs, batches and evals
    "read": ({"view", "edit"}, {"run"}),  # a thread
    "answer": ({"answer", "edit"}, set()),  # read a pause, and answer it
    "start": ({"run", "edit"}, set()),
    "continue": ({"edit"}, {"run"}),  # another turn, resume, stop or signal
    "change": ({"edit"}, set()),  # all else, such as editing a state, forking and deleting
}


@dataclass(frozen=True)
class Caller:
    """Whoever makes a request: the server's own token, a named token, or a link to a pause."""

    name: str | None  # of a named token. It owns the threads that it starts, and signs its answers.
    rights: frozenset[Right]
    graphs: frozenset[str] | None = None  # the paths that it is limited to
    pause: str | None = None  # the one pause that a link opens

    def may(
        self, action: Action, graph: str | None = None, owner: str | None = None, pause: str | None = None
    ) -> bool:
        """Without a `graph`, whether it may do this to any graph at all."""
        if graph is not None and self.graphs is not None and graph not in self.graphs:
            return False
        if self.pause is not None and pause != self.pause:
            return False
        anywhere, on_own = _ALLOWED[action]
        return bool(
            self.rights & anywhere or (owner is not None and owner == self.name and self.rights & on_own)
        )

    def require(
        self, action: Action, graph: str | None = None, owner: str | None = None, pause: str | None = None
    ) -> None:
        if not self.may(action, graph, owner, pause):
            raise Forbidden(NO_RIGHT)

    def may_ever(self, *actions: Action) -> bool:
        """Whether there could be a graph, a thread or a pause to which it may do one of these."""
        return any(self.may(action, owner=self.name, pause=self.pause) for action in actions)

    def may_everywhere(self, action: Action) -> bool:
        return self.graphs is None and self.may(action)

    @property
    def uploader(self) -> str | None:
        """The name under which its uploads are kept for it."""
        return self.name if self.pause is None else f"({self.pause})"

    def signature(self, typed: str | None) -> str | None:
        """The `by` of its answer. A token's name has no brackets, so a link's cannot pass for one."""
        if self.pause is None:
            return self.name or typed
        name = "".join(filter(str.isprintable, typed or "")).strip()[:100]
        return f"{name or 'someone'} (via link)"

    def reach(self, action: Action) -> Reach:
        """The threads to which it may do this, for lists, counts and costs. A link lists nothing."""
        if self.may(action):
            return Reach(self.graphs)
        return Reach(self.graphs, self.name) if self.may(action, owner=self.name) else NOTHING


ADMIN = Caller(None, frozenset(RIGHTS))
NOBODY = Caller(None, frozenset())  # at the routes that need no token
