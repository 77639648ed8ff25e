"""What a line holds and where, worked out once for each shape of line."""

import re
from typing import NamedTuple

from autolab.scores.numbers import is_number
from autolab.scores.pairs import Field, numbers_in, words_in
from autolab.scores.source import Look, look_of
from autolab.scores.tables import Row, row_of

_MAX_KEPT_CHARS = 500_000
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_HAS_CONTENT = re.compile(r"[^\W_]")
_COMMENT = re.compile(r"[ \t]*+# (?!.*#$)")


class Layout(NamedTuple):
    look: Look
    is_blank: bool
    """Empty, or only a rule or a border."""
    row: Row | None
    numbers: list[Field]
    words: list[Field]
    style: int
    """Equal for lines that name the same things, and so seem to come from one print statement."""


def shapes_of(lines: list[str]) -> list[str]:
    """The lines with every digit turned to 0."""
    return "\n".join(lines).encode().translate(_ZEROS).decode().split("\n") if lines else []


class Layouts(dict[str, Layout]):
    """Look up a shape. It is worked out if it has not been seen lately."""

    def __init__(self, *, with_words: bool) -> None:
        self._with_words = with_words
        self._kept_chars = 0

    def __missing__(self, shape: str) -> Layout:
        self._kept_chars += len(shape) + 32
        if self._kept_chars > _MAX_KEPT_CHARS:
            self.clear()
            self._kept_chars = len(shape)
        layout = self[shape] = self._layout(shape)
        return layout

    def _layout(self, shape: str) -> Layout:
        is_blank = not _HAS_CONTENT.search(shape)
        if is_blank or _COMMENT.match(shape):
            return Layout(look_of(shape), is_blank, None, [], [], 0)
        numbers = numbers_in(shape)
        words = words_in(shape) if self._with_words else []
        words = [word for word in words if not _is_taken(word, shape, numbers)]
        style = hash(tuple(field.name for field in numbers))
        return Layout(look_of(shape), False, row_of(shape), numbers, words, style)


def _is_taken(word: Field, shape: str, numbers: list[Field]) -> bool:
    """Whether the word is a number, or the start of one such as `tensor(3)`."""
    return is_number(shape[word.start : word.end]) or any(
        word.start <= number.start <= word.end + 2 and number.name == word.name for number in numbers
    )
