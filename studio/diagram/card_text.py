"""The lines of text on a node's card, which decide how tall the card is in a picture."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice, product

from studio.diagram.fonts import MEDIUM, text_width
from studio.diagram.geometry import CARD
from studio.diagram.outline import Outline, visible
from studio.diagram.overlay import NodeRun, Overlay
from studio.diagram.svg import SvgWriter, lines_of, shortened, wrapped

SMALL = 11
SMALL_LINE = 14
INDENT = 52  # from the card's left to its name

_MOST_LINES = 30
_CLAUSE = r", | (?=(?:and|or|for|if) )"


@dataclass(frozen=True)
class CardText:
    name: list[str]
    name_size: int
    summary: list[str]
    run: NodeRun | None
    """`None` if no run is shown, or it did not reach the node."""
    figures: list[str]

    @property
    def growth(self) -> int:
        """How much taller than the canvas's the card must be."""
        return SMALL_LINE * (len(self.summary[1:]) + len(self.figures[1:]))


def card_text(outline: Outline, name: str, overlay: Overlay | None, svg: SvgWriter) -> CardText:
    run = overlay.nodes.get(name) if overlay else None
    if run and run.status == "idle":
        run = None
    figures = list(lines_of(str(run or "not reached"), CARD[0] - 20, SMALL, "· ")) if overlay else []
    lines, size = _name_lines(visible(name), CARD[0] - INDENT - (30 if run else 10), svg)
    return CardText(lines, size, _summary_lines(outline.summary(name), name, svg), run, figures)


def trigger_text(outline: Outline, name: str, svg: SvgWriter) -> CardText:
    lines, size = _name_lines(visible(name), CARD[0] - INDENT - 10, svg)
    return CardText(lines, size, _summary_lines(outline.trigger_summary(name), name, svg), None, [])


def _name_lines(name: str, room: float, svg: SvgWriter) -> tuple[list[str], int]:
    """The name's lines and font size. A long name is made smaller, or wrapped onto two lines."""
    for size in (14, 13, 12):
        if text_width(name, size, MEDIUM) <= room:
            return [name], size
    for at_a_word, size in product((True, False), (12, 11, 10)):
        first, second = wrapped(name, room, size, MEDIUM, at_a_word)
        if text_width(second, size, MEDIUM) <= room:
            break
    return [first, svg.fit(second, room, size, MEDIUM, of=name)], size


def _summary_lines(summary: str, name: str, svg: SvgWriter) -> list[str]:
    room = CARD[0] - INDENT - 8
    if not summary:
        return []
    lines = list(islice(lines_of(summary, room, SMALL, _CLAUSE), _MOST_LINES + 1))
    if len(lines) > _MOST_LINES:
        lines[-2:] = [shortened(f"{lines[-2]} …", room, SMALL)]
        about = shortened(visible(name), 600, 10)
        svg.warnings[f'The summary of "{about}" takes over {_MOST_LINES} lines, and was cut short.'] = None
    return lines
