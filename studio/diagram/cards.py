"""How a node looks in a picture: a card like the canvas's, or a pill for the start and the end."""

from __future__ import annotations

from dataclasses import dataclass

from studio.diagram import triggers
from studio.diagram.card_text import INDENT, SMALL, SMALL_LINE, CardText
from studio.diagram.fonts import MEDIUM, text_width
from studio.diagram.geometry import CARD, Box, BoxIndex
from studio.diagram.outline import PILL_LABELS, Outline, interrupts_at, visible
from studio.diagram.overlay import NodeRun, Overlay
from studio.diagram.svg import SvgWriter, element, rectangle, tooltip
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
    ports: BoxIndex
    """Where edges meet the cards."""

    def draw(self, name: str, box: Box, text: CardText | None) -> str:
        if text is None:
            label = self.svg.text(PILL_LABELS[name], (box.x, box.y), 12, self.theme.background, MEDIUM, True)
            return element("g", rectangle(box, box.height / 2, fill=self.theme.text) + label, data_node=name)
        theme, node, run = self.theme, self.outline.graph.nodes[name], text.run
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
            *self._words(text, box),
        ]
        if icon:
            content.append(self.svg.icon(icon, (box.right - 18, tile.top + 8), 16, colour))
        for row, line in enumerate(text.figures, 1 - len(text.figures)):
            at = (tile.left, box.bottom - 16 + SMALL_LINE * row)
            content.append(self.svg.text(line, at, SMALL, theme.text))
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

    def draw_trigger(self, name: str, box: Box, text: CardText) -> str:
        theme, trigger = self.theme, self.outline.graph.triggers[name]
        hue = theme.hue(triggers.HUE) if trigger.enabled else theme.muted
        tile = Box.centred((box.left + 27, box.y), (32, 32))
        dashes = None if trigger.enabled else "4 3"
        parts = [
            tooltip(
                f"{visible(name)}\n{triggers.TITLES[trigger.kind]}\n{self.outline.trigger_summary(name)}"
            ),
            rectangle(box, 22, fill=theme.card, stroke=theme.border, stroke_dasharray=dashes),
            rectangle(tile, 16, fill=theme.tint(hue)),
            self.svg.icon(triggers.ICONS[trigger.kind], (tile.x, tile.y), 20, hue),
            *self._words(text, Box.centred((box.x, box.y), (box.width, CARD[1] + text.growth))),
        ]
        return element("g", "".join(parts), data_trigger=visible(name))

    def _status(self, run: NodeRun | None) -> tuple[str | None, str]:
        theme = self.theme
        looks = {
            "done": ("check_circle", theme.success),
            "failed": ("error", theme.danger),
            "paused": ("pause_circle", theme.warning),
            "waiting": ("hourglass_top", theme.accent),
        }
        return looks.get(run.status, ("autorenew", theme.accent)) if run else (None, theme.border)

    def _words(self, text: CardText, box: Box) -> list[str]:
        """The node's name, with its summary below."""
        pitch = 17 if len(text.name) == 1 else 13.5
        left, y = (
            box.left + INDENT,
            box.top + CARD[1] / 2 - pitch * (len(text.name) + bool(text.summary) - 1) / 2,
        )
        words = [
            self.svg.text(line, (left, y + pitch * row), text.name_size, self.theme.text, MEDIUM)
            for row, line in enumerate(text.name)
        ]
        y += pitch * len(text.name)
        return words + [
            self.svg.text(line, (left, y + SMALL_LINE * row), SMALL, self.theme.muted)
            for row, line in enumerate(text.summary)
        ]

    def _badges(self, name: str, box: Box) -> list[str]:
        """Small labels on the border, clear of the edges that meet it."""
        wanted = [
            (f"pause {when}", box.top if when == "before" else box.bottom, True)
            for when in interrupts_at(self.outline.graph, name)
        ]
        if self.outline.is_scripted(name):
            wanted.append(("stand-in", box.top, False))
        badges: list[str] = []
        placed = BoxIndex()
        for text, y, urgent in wanted:
            width = text_width(text, 9.5, MEDIUM) + 14
            lefts = range(8, int(box.width - width) - 7, 2)[:: 1 if urgent else -1]
            places = [Box.at((box.left + left, y - 7.5), (width, 15)) for left in lefts]
            place = min(places, key=lambda at: (placed.touches(at.grown(2)), self.ports.touches(at)))
            placed.add(place)
            badges.append(self._badge(text, place, urgent))
        return badges

    def _badge(self, text: str, box: Box, urgent: bool) -> str:
        colour = self.theme.danger if urgent else self.theme.warning
        shape = rectangle(box, 7.5, fill=self.theme.tint(colour), stroke=mix(self.theme.card, colour, 0.45))
        return shape + self.svg.text(text, (box.x, box.y), 9.5, colour, MEDIUM, centred=True)
