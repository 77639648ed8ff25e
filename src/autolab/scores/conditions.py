"""Hard conditions on a run, as given to `--require`."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from autolab.common.errors import Refused

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|==|!=|<|>)([^<>=!]+)")


@dataclass(frozen=True)
class Condition:
    """`val_loss<=3.28` or `verify==ok`."""

    name: str
    comparison: str
    bound: float | str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CONDITION.fullmatch(text)
        if not match or not match[1].strip() or not match[3].strip():
            raise Refused(f"{text!r} is not a condition. Write it as 'val_loss<=3.28' or 'verify==ok'.")
        name, comparison, bound = match[1].strip(), match[2], _number_or_word(match[3].strip())
        if isinstance(bound, str) and comparison not in ("==", "!="):
            raise Refused(f"{text!r} compares with a word, so it needs == or !=.")
        return cls(name, comparison, bound)

    @property
    def is_noisy(self) -> bool:
        """Whether this is an inequality, which is judged on the mean over runs. == and != must hold at every print."""
        return self.comparison not in ("==", "!=")

    def holds(self, value: float | str) -> bool:
        if isinstance(self.bound, str):
            return (str(value).casefold() == self.bound.casefold()) == (self.comparison == "==")
        return not isinstance(value, str) and math.isfinite(value) and COMPARISONS[self.comparison](value, self.bound)

    def __str__(self) -> str:
        bound = self.bound if isinstance(self.bound, str) else f"{self.bound:.15g}"
        return f"{self.name}{self.comparison}{bound}"


def _number_or_word(text: str) -> float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return number if math.isfinite(number) else text
