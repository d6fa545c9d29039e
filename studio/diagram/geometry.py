"""Points, boxes and the sizes that the canvas and the pictures share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Literal, NamedTuple, TypeAlias

from studio.errors import InputError
from studio.graph.fields import END, START

Point: TypeAlias = tuple[float, float]
Direction: TypeAlias = Literal["TD", "LR"]

CARD = (200, 54)
CARD_IN_A_RUN = (200, 74)
PILL = (72, 28)
GRID = 10

_CELL = 250
_MOST_CELLS = 2000


def as_direction(text: str) -> Direction:
    match str(text).upper():
        case "TD" | "TB":
            return "TD"
        case "LR":
            return "LR"
    raise InputError(f'"{text}" is not a direction. Use TD (top down) or LR (left to right).')


def size_of(name: str, card: tuple[int, int] = CARD) -> tuple[int, int]:
    return PILL if name in (START, END) else card


def snap(value: float) -> int:
    return round(value / GRID) * GRID


def on_grid(corner: Point, size: Point) -> Point:
    """The nearest place on the grid. A pill snaps as a card with its centre would, so that they line up."""
    inset = [max(card - own, 0) // 2 for card, own in zip(CARD, size, strict=True)]
    return snap(corner[0] - inset[0]) + inset[0], snap(corner[1] - inset[1]) + inset[1]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, corner: Point, size: Point) -> Box:
        return cls(corner[0], corner[1], corner[0] + size[0], corner[1] + size[1])

    @classmethod
    def centred(cls, centre: Point, size: Point) -> Box:
        return cls.at((centre[0] - size[0] / 2, centre[1] - size[1] / 2), size)

    @classmethod
    def through(cls, points: Iterable[Point]) -> Box:
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def around(cls, boxes: Iterable[Box]) -> Box:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        """The x of the centre."""
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        """The y of the centre."""
        return (self.top + self.bottom) / 2

    def grown(self, by: float) -> Box:
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def transposed(self) -> Box:
        return Box(self.top, self.left, self.bottom, self.right)

    def overlaps(self, other: Box) -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )


def frame_around(members: Iterable[Box]) -> Box:
    """A group's frame, with room for its name at the top."""
    left, top, right, bottom = Box.around(members).grown(16)
    return Box(left, top - 18, right, bottom)


class BoxIndex:
    """A spatial index: boxes are kept by grid cell, so that a look-up does not read them all."""

    def __init__(self, boxes: Iterable[Box] = ()) -> None:
        self._cells: defaultdict[tuple[int, int], list[Box]] = defaultdict(list)
        self._all: list[Box] = []
        self._vast: list[Box] = []
        for box in boxes:
            self.add(box)

    def add(self, box: Box) -> None:
        self._all.append(box)
        if (cells := _cells_under(box)) is None:
            self._vast.append(box)
        for cell in cells or ():
            self._cells[cell].append(box)

    def overlapping(self, area: Box) -> set[Box]:
        return {box for box in self._near(area) if box.overlaps(area)}

    def touches(self, area: Box) -> bool:
        return any(box.overlaps(area) for box in self._near(area))

    def _near(self, area: Box) -> Iterator[Box]:
        if (cells := _cells_under(area)) is None:
            return iter(self._all)
        return chain(self._vast, chain.from_iterable(self._cells.get(cell, ()) for cell in cells))


def _cells_under(box: Box) -> Iterator[tuple[int, int]] | None:
    """The grid cells that a box touches, or `None` if too many, as between nodes placed far apart."""
    left, top, right, bottom = (int(side // _CELL) for side in box)
    if (right - left + 1) * (bottom - top + 1) > _MOST_CELLS:
        return None
    return product(range(left, right + 1), range(top, bottom + 1))
