"""How a node looks in a picture: a card like the canvas's, or a pill for the start and the end."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

from studio.diagram.fonts import MEDIUM, text_width
from studio.diagram.geometry import CARD, Box
from studio.diagram.outline import PILL_LABELS, Outline, interrupts_at, visible
from studio.diagram.overlay import NodeRun, Overlay
from studio.diagram.svg import SvgWriter, element, rectangle, shortened, tooltip, wrapped
from studio.diagram.theme import Theme, mix
from studio.graph.kinds import BrokenNode

_RADIUS = 10
_FADED = 0.55


@dataclass(frozen=True)
class Cards:
    outline: Outline
    overlay: Overlay | None
    theme: Theme
    svg: SvgWriter

    def draw(self, name: str, box: Box) -> str:
        if name in PILL_LABELS:
            label = self.svg.text(PILL_LABELS[name], (box.x, box.y), 12, self.theme.background, MEDIUM, True)
            return element("g", rectangle(box, box.height / 2, fill=self.theme.text) + label, data_node=name)
        theme, node = self.theme, self.outline.graph.nodes[name]
        run = self.overlay.nodes.get(name) if self.overlay else None
        if run and run.status == "idle":
            run = None  # not reached
        icon, colour = self._status(run)
        flagged = theme.danger if isinstance(node, BrokenNode) else None
        ring = flagged or (colour if run and run.status != "done" else None)
        shadow = Box(box.left, box.top + 2, box.right, box.bottom + 2)
        tile = Box.at((box.left + 11, box.top + 11), (32, 32))
        hue = theme.hue(node.hue)
        summary = self.outline.summary(name)
        content = [
            rectangle(tile, 8, fill=theme.tint(hue)),
            self.svg.icon(node.icon, (tile.x, tile.y), 20, hue),
            *self._words(visible(name), summary, tile.right + 9, box, 30 if icon else 10),
        ]
        if icon:
            content.append(self.svg.icon(icon, (box.right - 18, tile.top + 8), 16, colour))
        if self.overlay:
            figures = self.svg.fit(str(run or "not reached"), box.width - 20, 11)
            content.append(self.svg.text(figures, (tile.left, box.bottom - 16), 11, theme.text))
        parts = [
            tooltip("\n".join(filter(None, (visible(name), node.title, summary)))),
            rectangle(shadow, _RADIUS, fill="#000000", fill_opacity=0.045),
            rectangle(
                box,
                _RADIUS,
                fill=theme.card,
                stroke=ring or theme.border,
                stroke_width=1.5 if ring else 1,
                stroke_dasharray="4 3" if flagged or (run and run.status == "waiting") else None,
            ),
            element("g", "".join(content), opacity=_FADED if self.overlay and not run else None),
            *self._badges(name, box),
        ]
        status = (run.status if run else "idle") if self.overlay else None
        return element("g", "".join(parts), data_node=visible(name), data_status=status)

    def _status(self, run: NodeRun | None) -> tuple[str | None, str]:
        theme = self.theme
        looks = {
            "done": ("check_circle", theme.success),
            "failed": ("error", theme.danger),
            "paused": ("pause_circle", theme.warning),
            "waiting": ("hourglass_top", theme.accent),
        }
        return looks.get(run.status, ("autorenew", theme.accent)) if run else (None, theme.border)

    def _words(self, name: str, summary: str, left: float, box: Box, margin: float) -> list[str]:
        """The node's name, with its summary below."""
        lines, size = self._name_lines(name, box.right - margin - left)
        pitch = 17 if len(lines) == 1 else 13.5
        y = box.top + CARD[1] / 2 - pitch * (len(lines) + bool(summary) - 1) / 2
        words = [
            self.svg.text(line, (left, y + pitch * row), size, self.theme.text, MEDIUM)
            for row, line in enumerate(lines)
        ]
        if summary:
            summary = shortened(summary, box.right - 8 - left, 11)
            words.append(self.svg.text(summary, (left, y + pitch * len(lines)), 11, self.theme.muted))
        return words

    def _name_lines(self, name: str, room: float) -> tuple[list[str], int]:
        """The name's lines and font size. A long name is made smaller, or wrapped onto two lines."""
        for size in (14, 13, 12):
            if text_width(name, size, MEDIUM) <= room:
                return [name], size
        for at_a_word, size in product((True, False), (12, 11, 10)):
            first, second = wrapped(name, room, size, MEDIUM, at_a_word)
            if text_width(second, size, MEDIUM) <= room:
                break
        return [first, self.svg.fit(second, room, size, MEDIUM, of=name)], size

    def _badges(self, name: str, box: Box) -> list[str]:
        """Small labels on the border, away from its middle, where the edges meet it."""
        badges = [
            self._badge(f"pause {when}", box.left + 8, box.top if when == "before" else box.bottom, True)
            for when in interrupts_at(self.outline.graph, name)
        ]
        if self.outline.is_scripted(name):
            badges.append(self._badge("stand-in", box.right - 58, box.top, False))
        return badges

    def _badge(self, text: str, left: float, y: float, urgent: bool) -> str:
        colour = self.theme.danger if urgent else self.theme.warning
        box = Box(left, y - 7.5, left + text_width(text, 9.5, MEDIUM) + 14, y + 7.5)
        shape = rectangle(box, 7.5, fill=self.theme.tint(colour), stroke=mix(self.theme.card, colour, 0.45))
        return shape + self.svg.text(text, (box.x, y), 9.5, colour, MEDIUM, centred=True)
