"""A banner that lists where a renamed channel's old name is still used, until those places are mended."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from nicegui import background_tasks

from studio.graph.model import Graph
from studio.service.workspace.channel_uses import Use, uses_of_channel
from studio.service.workspace.document import Document
from studio.web.editor.code_links import code_link
from studio.web.frame import graph_address
from studio.web.kit import Banner, IconButton, Text, icon, stack, tag

_MOST_LISTED = 50


@dataclass(frozen=True)
class _Rename:
    document: Document
    old: str
    new: str


def _renamed(before: Graph, after: Graph) -> tuple[str, str] | None:
    if before.state is after.state or len(before.state) != len(after.state):
        return None
    pairs = [(old, new) for old, new in zip(before.state, after.state, strict=True) if old != new]
    return pairs[0] if len(pairs) == 1 else None


class OldNames(Banner):
    """It compares versions of the graph, so it also sees a rename by Undo, by another tab or in the file."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("s-old-names").props("data-tone=warning")
        self._seen: tuple[Document, Graph] | None = None
        self._renames: list[_Rename] = []
        self._listed: set[_Rename] = set()
        self._shown: dict[_Rename, list[Use]] = {}

    def follow(self, document: Document | None) -> None:
        seen, self._seen = self._seen, (document, document.graph) if document else None
        if document and seen and seen[0] is document and (names := _renamed(seen[1], document.graph)):
            old, new = names
            self._renames = [
                _Rename(document, each.old, new) if (each.document, each.new) == (document, old) else each
                for each in self._renames
            ] + [_Rename(document, old, new)]
            self.look_again()

    def look_again(self) -> None:
        if self._renames:
            background_tasks.create_lazy(self._look(), name=f"old_names {self.client.id}")

    async def _look(self) -> None:
        found: dict[_Rename, list[Use]] = {}
        for rename in list(self._renames):
            project, graph = rename.document.project, rename.document.graph
            found[rename] = []
            if rename.old not in graph.state:
                found[rename] = await asyncio.to_thread(uses_of_channel, project, graph, rename.old)
        # One that was listed is watched on: its file may only have been halfway through a save.
        self._listed.update(each for each, uses in found.items() if uses)
        self._renames = [each for each in self._renames if each in self._listed or each not in found]
        self._draw({each: uses for each in self._renames if (uses := found.get(each))})

    def _dismiss(self) -> None:
        self._renames = []
        self._draw({})

    def _draw(self, found: dict[_Rename, list[Use]]) -> None:
        if found == self._shown or self.is_deleted:
            return
        self._shown, self.visible = found, bool(found)
        with self.clear():
            icon("warning")
            with stack("s-grow"):
                for rename, uses in found.items():
                    Text(f'The channel "{rename.old}" is now "{rename.new}". These still use the old name:')
                    with tag("ul"):
                        for use in uses[:_MOST_LISTED]:
                            self._draw_use(use)
                        if len(uses) > _MOST_LISTED:
                            Text(f"and {len(uses) - _MOST_LISTED:,} more", "s-muted", tag="li")
            IconButton("Dismiss", "close", self._dismiss).classes("s-small")

    @staticmethod
    def _draw_use(use: Use) -> None:
        place = f"{use.path}:{use.line}"
        with tag("li", "s-row s-mono"):
            if use.path.endswith(".py"):
                code_link(place, use.path, use.line, use.text)
            else:
                Text(place, "s-code-link", tag="a", href=graph_address(use.path), target="_blank")
            Text(use.text[:200], "s-muted s-clip s-grow", tag="span")
