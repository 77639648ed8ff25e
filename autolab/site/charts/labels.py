"""Finding room for the names of merges, on the side of main's line where experiments are rare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

# In pixels. The names are hidden where the chart is narrower than this.
WIDTH, HEIGHT = 780, 280
LETTER, LINE, GAP = 6.3, 15, 13
LENGTHS = (36, 22)
MOST = 16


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
    names: Sequence[tuple[str, float, float]], line: Sequence[tuple[float, float]], *, below: bool
) -> list[Label]:
    """As many as fit clear of the line and of each other. The first have first choice."""
    corners = [(x * WIDTH / 100, y * HEIGHT / 100) for x, y in line]
    taken = [
        Box(min(x, next_x) - 1, min(y, next_y) - 1, max(x, next_x) + 1, max(y, next_y) + 1)
        for (x, y), (next_x, next_y) in pairwise(corners)
    ]
    for _, x, y in names:
        taken.append(Box(x * WIDTH / 100 - 8, y * HEIGHT / 100 - 8, x * WIDTH / 100 + 8, y * HEIGHT / 100 + 8))
    labels = []
    for name, x, y in names[:MOST]:
        if label := next((label for label in _choices(name, x, y, below) if _is_free(label.box, taken)), None):
            labels.append(label)
            taken.append(label.box)
    return labels


def _choices(name: str, x: float, y: float, below: bool) -> Iterator[Label]:
    for length in LENGTHS:
        text = name if len(name) <= length else f"{name[: length - 1].rstrip()}…"
        for dx, dy in ((-GAP, 0), (-GAP + 2, 11), (-GAP + 6, 17), (GAP - 4, 17), (GAP - 4, -15)):
            yield Label(text, x, y, dx, dy if below else -dy)


def _is_free(box: Box, taken: list[Box]) -> bool:
    is_inside = box.left >= 0 and box.right <= WIDTH and box.top >= -LINE / 2 and box.bottom <= HEIGHT + LINE / 2
    return is_inside and not any(box.meets(other) for other in taken)
