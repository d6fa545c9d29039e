"""The keys that work through a queue of pauses, and the line that shows them."""

from __future__ import annotations

from collections.abc import Sequence

from nicegui import ui

from studio.web.kit import Button


class Keys(ui.element, component="review_keys.js"):
    """`choices` are the buttons of the first two choices. With `unasked`, the keys wait for the focus."""

    def __init__(self, choices: Sequence[Button], *, unasked: bool) -> None:
        super().__init__()
        self.props.update(choices=[[each.html_id, each.text] for each in choices], unasked=unasked)

    def offer(self, **offered: bool) -> None:
        """Say whether there are other pauses to `turn` to, or `pages` of a document."""
        if any(self.props.get(name) != value for name, value in offered.items()):
            self.props.update(offered)
