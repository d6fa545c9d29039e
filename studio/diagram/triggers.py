"""What a trigger's card says, and where it goes. The canvas and the pictures share this.

A card has no saved position. It stands before `START`, and gives way to whatever is there.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count

from studio.diagram.geometry import GRID, Box, BoxIndex, Direction, Point
from studio.errors import InputError
from studio.graph.triggers import Trigger

ON_CANVAS = (240, 104)
HUE = "#c2410c"
TITLES = {"schedule": "Schedule", "webhook": "Webhook"}
ICONS = {"schedule": "schedule", "webhook": "webhook"}

_BEFORE_START = {"TD": 50, "LR": 70}
_BETWEEN, _CLEAR = 20, 16


def summary(trigger: Trigger) -> str:
    """When it fires, such as `At 02:00 every day · Europe/Paris` or `POST /hooks/signup`."""
    if trigger.kind == "webhook":
        return f"POST /hooks/{trigger.webhook}" if trigger.webhook else "No address yet"
    return f"{in_words(trigger.cron)} · {trigger.timezone or 'UTC'}" if trigger.cron else "No schedule yet"


def in_words(cron: str) -> str:
    """One that cannot be read is given as it stands."""
    from studio.graph.schedules import Schedule

    try:
        return Schedule(cron).in_words()
    except InputError:
        return cron


def place_triggers(
    names: Sequence[str], size: Point, start: Box, taken: Iterable[Box], direction: Direction
) -> dict[str, Box]:
    """The cards side by side, as near before `start` as there is room for them all."""
    if not names:
        return {}

    def turned(box: Box) -> Box:
        return box if direction == "TD" else box.transposed()

    (breadth, length), start = size if direction == "TD" else size[::-1], turned(start)
    solid, whole = BoxIndex(map(turned, taken)), len(names) * (breadth + _BETWEEN) - _BETWEEN
    nearest = start.top - _BEFORE_START[direction] - GRID * min(len(names) - 1, 6) - length
    rows = (Box.at((start.x - whole / 2, nearest - 2 * GRID * far), (whole, length)) for far in count())
    row = next(each for each in rows if not solid.touches(each.grown(_CLEAR)))
    return {
        name: turned(Box.at((row.left + index * (breadth + _BETWEEN), row.top), (breadth, length)))
        for index, name in enumerate(names)
    }


def lead(card: Box, start: Box, direction: Direction) -> list[Point]:
    """The ends and the control points of the curve from a card to `START`."""
    if direction == "LR":
        return [(y, x) for x, y in lead(card.transposed(), start.transposed(), "TD")]
    middle = (card.bottom + start.top) / 2
    return [(card.x, card.bottom), (card.x, middle), (start.x, middle), (start.x, start.top)]
