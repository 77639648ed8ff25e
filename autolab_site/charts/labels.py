"""Placing the name labels of merges, on the side of main's line where experiments are rare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

# In pixels. The names are hidden where the chart is narrower than this.
WIDTH, HEIGHT = 780, 280
LETTER, LINE, GAP = 6.6, 15, 13
LENGTHS = (36, 22)
MOST = 16

Place = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    dx: float
    dy: float

    @property
    def anchor(self) -> str:
        return "end" if self.dx < 0 else "start"

    @property
    def box(self) -> Box:
        x, y, width = self.x * WIDTH / 100 + self.dx, self.y * HEIGHT / 100 + self.dy, len(self.text) * LETTER
        left = x - width if self.dx < 0 else x
        return Box(left, y - LINE / 2, left + width, y + LINE / 2)


def place(
    names: Sequence[tuple[str, Place]], line: Sequence[Place], points: Sequence[Place], *, below: bool
) -> list[Label]:
    """Place as many labels as fit clear of the line and of each other, covering as few points as possible.

    Earlier names have priority.
    """
    taken = [_around(start, end, 1) for start, end in pairwise(line)] + [_around(at, at, 8) for _, at in names]
    dots, labels = [_around(point, point, 3) for point in points], []
    for name, at in names[:MOST]:
        near = list(filter(_reach_of(at).meets, taken))
        if free := [label for label in _choices(name, at, below) if _is_free(label.box, near)]:
            labels.append(min(free, key=lambda label: sum(map(label.box.meets, dots))))
            taken.append(labels[-1].box)
    return labels


def _around(start: Place, end: Place, margin: float) -> Box:
    (left, right), (top, bottom) = map(sorted, zip(start, end, strict=True))
    across, down = WIDTH / 100, HEIGHT / 100
    return Box(left * across - margin, top * down - margin, right * across + margin, bottom * down + margin)


def _reach_of(at: Place) -> Box:
    """The area that any label for this position could cover."""
    spot, across, down = _around(at, at, 0), GAP + max(LENGTHS) * LETTER, 2 * LINE
    return Box(spot.left - across, spot.top - down, spot.right + across, spot.bottom + down)


def _choices(name: str, at: Place, below: bool) -> Iterator[Label]:
    for length in LENGTHS:
        text = name if len(name) <= length else f"{name[: length - 1].rstrip()}…"
        for dx, dy in ((-GAP, 0), (-GAP + 2, 11), (-GAP + 6, 17), (GAP - 4, 17), (GAP - 4, -15)):
            yield Label(text, *at, dx, dy if below else -dy)


def _is_free(box: Box, taken: list[Box]) -> bool:
    is_inside = box.left >= 0 and box.right <= WIDTH and box.top >= -LINE / 2 and box.bottom <= HEIGHT + LINE / 2
    return is_inside and not any(map(box.meets, taken))
