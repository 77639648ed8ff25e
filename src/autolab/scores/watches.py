"""Tracking the values of the metrics that decide a run: the score, and each one in a condition."""

import math
import re
from abc import ABC, abstractmethod
from collections import deque
from typing import NamedTuple

from autolab.common.direction import Direction
from autolab.common.text import plain
from autolab.scores.conditions import Condition
from autolab.scores.curves import Curve
from autolab.scores.names import Fit, key_of
from autolab.scores.numbers import is_number, resolution_of, value_of

MAX_SHOWN_CHARS = 300
_RECENT_VALUES = 32
_ENOUGH_TO_SHOW_DIGITS = 5
_SERIALIZED_DIGITS = 4
_WANDB_PREFIX = "wandb: "
_WANDB_PLACES = 5
"""W&B's summary prints `round(value, 5)`."""
_PADDED = re.compile(r"\.\d*0$")


class Occurrence(NamedTuple):
    line: str
    start: int
    end: int
    style: object
    """Equal for values that seem to come from one print statement."""

    @property
    def printed(self) -> str:
        return self.line[self.start : self.end]

    def shown(self) -> str:
        """The line, or as much around the value as fits."""
        if len(line := self.line.strip()) > MAX_SHOWN_CHARS:
            start = max(0, self.end - MAX_SHOWN_CHARS * 2 // 3)
            end = start + MAX_SHOWN_CHARS - 2
            line = "…" * (start > 0) + self.line[start:end].strip() + "…" * (end < len(self.line))
        return plain(line).replace("\t", " ").replace("\n", " ")


class Watch(ABC):
    """Tracks one metric. It keeps the values of the best-matching name so far, and resets when a better one appears."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.key = key_of(name)
        self.fit = Fit.NONE
        self._reset()

    def see(self, fit: Fit, line: str, start: int, end: int, style: object) -> None:
        if fit is not self.fit:
            if fit < self.fit:
                return
            self.fit = fit
            self._reset()
        if start == end:  # The name turned out to be ambiguous.
            self._reset()
        else:
            self._add(line, start, end, style)

    @abstractmethod
    def _reset(self) -> None: ...

    @abstractmethod
    def _add(self, line: str, start: int, end: int, style: object) -> None: ...


class ScoreWatch(Watch):
    def __init__(self, name: str, direction: Direction) -> None:
        self._sign = direction.gain(1, over=0)
        self.has_new_best = False
        super().__init__(name)

    def _reset(self) -> None:
        self.curve = Curve(self.name)
        self.value = math.nan
        self.best_position = -1
        self._best_signed_value = -math.inf
        self._best: tuple[str, int, int, object] = ("", 0, 0, None)
        self._recent: deque[tuple[str, int, int, object]] = deque(maxlen=_RECENT_VALUES)

    def _add(self, line: str, start: int, end: int, style: object) -> None:
        printed = line[start:end]
        value = value_of(printed)
        if line.startswith(_WANDB_PREFIX) and value != self.value and value == round(self.value, _WANDB_PLACES):
            return  # The script has already printed it with more digits.
        self.value = value
        self._recent.append((line, start, end, style))
        if self._best_signed_value < self._sign * self.value < math.inf:
            self._best_signed_value, self._best = self._sign * self.value, self._recent[-1]
            self.best_position, self.has_new_best = self.curve.count, True
        self.curve.add(printed)

    @property
    def diverged(self) -> bool:
        return self.best_position >= 0 and math.isnan(self.value)

    @property
    def last(self) -> Occurrence:
        return Occurrence(*self._recent[-1])

    @property
    def best(self) -> Occurrence:
        return Occurrence(*self._best)

    def resolution(self, sighting: Occurrence, *, from_file: bool) -> float:
        alike = [line[start:end] for line, start, end, style in self._recent if style == sighting.style]
        if sighting.line.startswith(_WANDB_PREFIX) and "." in sighting.printed:
            return min(resolution_of(sighting.printed), float(f"1e-{_WANDB_PLACES}"))
        # The Hugging Face Trainer prints a dict of `f"{value:.4g}"`, so '2.9' is 2.900 and '3' is 3.000.
        is_quoted = sighting.line.endswith(("': '", '": "'), 0, sighting.start) and not any(map(_PADDED.search, alike))
        if is_quoted and len(set(alike)) < _ENOUGH_TO_SHOW_DIGITS:
            return resolution_of(sighting.printed, alike, _SERIALIZED_DIGITS, is_float=True)
        # A dict or JSON drops trailing zeros, so a few short values there do not show that the script rounds.
        is_serialized = from_file or sighting.line[: sighting.start].endswith(('": ', '":', "': "))
        is_unclear = is_serialized and len(set(alike)) < _ENOUGH_TO_SHOW_DIGITS
        return resolution_of(sighting.printed, alike, _SERIALIZED_DIGITS if is_unclear else 1)


class ConditionWatch(Watch):
    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self._is_exact = not condition.is_noisy
        super().__init__(condition.name)

    def _reset(self) -> None:
        self.last = ""
        self.at_best = ""
        """The value when the best score was printed or, if there was none yet, the first one after."""
        self.breach = ""

    def _add(self, line: str, start: int, end: int, style: object) -> None:
        printed = line[start:end]
        if self._is_exact and printed != self.last and not self.breach and not self._holds(printed):
            self.breach = printed
        self.last = printed
        self.at_best = self.at_best or printed

    def _holds(self, printed: str) -> bool:
        wants_number = not isinstance(self.condition.bound, str)
        return self.condition.holds(value_of(printed) if wants_number and is_number(printed) else printed)
