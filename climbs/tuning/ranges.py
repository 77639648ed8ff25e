"""What a `--tune` spec says: which setting, and between which numbers."""

import math
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from autolab.climbs.tuning.numbers import Number, parse_number
from autolab.common.errors import Refused

COMMAND = "arg"
FORMS = "FILE:NAME=LOW..HIGH[:log] or arg:--FLAG=LOW..HIGH[:log], as in train.py:LR=1e-4..0.1:log"
LARGEST_BOUND = 1e15


@dataclass(frozen=True)
class Range:
    key: str
    file: str | None
    name: str
    low: Number
    high: Number
    log: bool
    spec: str = field(compare=False)

    @classmethod
    def parse(cls, spec: str) -> Self:
        key, _, interval = (part.strip() for part in spec.rpartition("="))
        bounds, colon, scale = (part.strip() for part in interval.partition(":"))
        if not key or not spec.strip().isprintable():
            raise Refused(f"--tune {spec!r} is not a range. Write {FORMS}.")
        if colon and scale.lower() != "log":
            raise Refused(f"--tune {spec}: {scale!r} is not a scale. End with :log, or leave it out.")
        file, name = split_key(key)
        low, high = _parse_bounds(spec, bounds)
        if colon and low <= 0:
            raise Refused(f"--tune {spec}: a log range must lie above zero. Raise LOW, or leave out :log.")
        return cls(key, file, name, low, high, log=bool(colon), spec=spec.strip())

    def is_whole(self, present: Number) -> bool:
        """Whether only integers are tried: the bounds and the present value are all ints, and the range is not 0..1."""
        written_whole = all(isinstance(number, int) for number in (self.low, self.high, present))
        return written_whole and (self.low, self.high) != (0, 1)

    def __str__(self) -> str:
        return self.spec


def split_key(key: str) -> tuple[str | None, str]:
    """The file (None for the run command) and the name in `FILE:NAME`."""
    file, _, name = (part.strip() for part in key.rpartition(":"))
    if not file or not name:
        raise Refused(f"--tune {key} needs both a file and a name. Write {FORMS}.")
    if file == COMMAND:
        return None, name
    path = posixpath.normpath(file.replace("\\", "/"))
    if re.match(r"/|\.\./|[A-Za-z]:/", path):
        raise Refused(f"--tune {key}: {file} is outside the climb. Give its path from the climb's top folder.")
    return path, name


def _parse_bounds(spec: str, bounds: str) -> tuple[Number, Number]:
    texts = [text.strip() for text in bounds.split("..")]
    if len(texts) != 2 or "..." in bounds:
        raise Refused(f"--tune {spec}: {bounds!r} is not a range. Put two dots between two numbers, as in 0.1..0.5.")
    low, high = (_parse_bound(spec, text) for text in texts)
    if low >= high:
        raise Refused(f"--tune {spec}: LOW must be less than HIGH.")
    return low, high


def _parse_bound(spec: str, text: str) -> Number:
    number = parse_number(text)
    if number is None or abs(number) > LARGEST_BOUND:
        raise Refused(f"--tune {spec}: {text!r} is not a number between -1e15 and 1e15. Write it like 64, 0.5 or 1e-4.")
    is_shorthand_for_whole = "e" in text.lower() and number == math.floor(number)  # As in STEPS=1e3..1e5.
    return int(number) if is_shorthand_for_whole else number


def idea_of_trial(values: Mapping[str, float]) -> str:
    """A trial's description. It names no old values, since the trial may be rebased onto a main that has others."""
    return f"The tuner sets {', '.join(f'{split_key(key)[1]} to {value}' for key, value in values.items())}."
