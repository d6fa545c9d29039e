"""Picks the layout whose text is largest on a slide."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, pairwise
from math import dist, sqrt

from studio.diagram.folding import Folding
from studio.diagram.geometry import Box, BoxIndex, Direction, Point
from studio.diagram.layout import auto_layout
from studio.diagram.notes import leader, note_size
from studio.diagram.outline import Outline
from studio.diagram.scene import Arrangement, Scene, Sizes, arranged

SLIDE = (1920, 1080)
LEAST_HEIGHT = 360
"""How much of the canvas a slide shows at the least, so that a small graph's cards are not vast."""

# A layout is harder to follow for each of these, and must make the text so much larger to be chosen.
_REARRANGED, _FOLD, _COLUMNS, _ACROSS_A_FOLD, _CROSSING, _FAR_NOTE = 0.02, 0.04, 0.06, 0.05, 0.04, 0.08
_AMPLE = 2 / SLIDE[1]  # twice the canvas's scale: past it, larger text counts for less
_NEAR = 120
_SMALL = 40  # nodes and edges, up to which several layouts are drawn in full and compared
_TRIED = 10
_DIRECTIONS: tuple[Direction, ...] = ("LR", "TD")


def slide_size(width: int | None, height: int | None) -> tuple[int, int]:
    """A side that is not given makes the slide 16:9."""
    scale = width / SLIDE[0] if width else height / SLIDE[1] if height else 1
    return width or max(1, round(SLIDE[0] * scale)), height or max(1, round(SLIDE[1] * scale))


def best_scene(
    outline: Outline, direction: Direction | None, sizes: Sizes, shape: float, around: Point
) -> Scene:
    """`shape` is the slide's width over its height, and `around` what the picture adds to a scene."""

    def merit(size: Point, flaws: float) -> float:
        zoom = 1 / max((size[0] + around[0]) / shape, size[1] + around[1], LEAST_HEIGHT)
        return min(zoom, sqrt(zoom * _AMPLE)) / (1 + flaws)

    def judged(arrangement: Arrangement, flaws: float) -> tuple[float, Scene]:
        scene = Scene(outline, arrangement, sizes, shape)
        flaws += _FAR_NOTE * sum(dist(*leader(*pair)) // _NEAR for pair in _noted(outline, scene))
        flaws += min(_CROSSING * _crossings(scene), 0.2) if is_small else 0
        return merit((scene.extent.width, scene.extent.height), flaws), scene

    is_small = max(len(outline.names), len(outline.edges)) <= _SMALL
    highest, best = judged(arranged(outline, direction), 0)
    for way in (direction,) if direction else _DIRECTIONS:
        folding = Folding(outline, Arrangement(auto_layout(outline.graph, way), way), sizes)
        flaws = {cuts: _flaws(len(cuts), folding.crossings(cuts), way) for cuts in folding.choices(shape)}
        hopes = {cuts: merit(folding.size(cuts), flaws[cuts]) for cuts in flaws}
        for cuts in sorted(hopes, key=lambda cuts: -hopes[cuts])[: _TRIED if is_small else 1]:
            for room in _rooms(outline, way) if cuts else (0,):
                if merit(folding.size(cuts, room), flaws[cuts]) > highest:
                    score, scene = judged(folding.folded(cuts, room), flaws[cuts])
                    if score > highest:
                        highest, best = score, scene
    return best


def _flaws(folds: int, across: int, direction: Direction) -> float:
    """It levels off, since a large graph cannot be read at all unless it is folded."""
    flaws = _FOLD * folds + _ACROSS_A_FOLD * max(across - folds, 0)
    return _REARRANGED + min(flaws, 0.5) + _COLUMNS * (folds > 0 and direction == "TD")


def _crossings(scene: Scene) -> int:
    """How many pairs of edges cross. Each line's ends are left out, since edges meet at the cards."""
    ends = BoxIndex(card.grown(12) for card in scene.cards.values())
    pieces = [[Box.through(piece).grown(0.5) for piece in pairwise(line.trace())] for line in scene.lines]
    return sum(
        any(
            one.overlaps(other) and not ends.touches(_common(one, other))
            for one in pieces[first]
            for other in pieces[second]
        )
        for first, second in combinations(range(len(pieces)), 2)
        if not (scene.lines[first].curved and scene.lines[second].curved)
    )


def _common(one: Box, other: Box) -> Box:
    return Box(*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:]))


def _rooms(outline: Outline, direction: Direction) -> list[float]:
    """The gaps to try between bands: none, and one that holds a note."""
    breadths = [note_size(note)[direction == "LR"] for note in outline.notes.values() if note.node]
    return [0, max(breadths) + 30] if breadths else [0]


def _noted(outline: Outline, scene: Scene) -> Iterator[tuple[Box, Box]]:
    for name, note in outline.notes.items():
        if note.node in scene.cards:
            yield scene.notes[name], scene.cards[note.node]
