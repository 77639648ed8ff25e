"""What a `--tune` spec says: which setting, and between which numbers or among which options."""

import math
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from autolab.climbs.tuning.numbers import Number, as_number, parse_number
from autolab.climbs.tuning.values import BOOLEANS, WORD, Value, format_value
from autolab.common.errors import Refused

COMMAND = "arg"
FORMS = "FILE:NAME=LOW..HIGH[:log] or FILE:NAME=A,B,C, as in train.py:LR=1e-4..0.1:log or arg:--optimizer=adam,sgd"
LARGEST_BOUND = 1e15
MOST_OPTIONS = 20


@dataclass(frozen=True)
class Range:
    """The values to try for one setting. For a choice, `low` and `high` are the first and last index of `options`."""

    key: str
    file: str | None
    name: str
    low: Number
    high: Number
    log: bool
    spec: str = field(compare=False)
    options: tuple[Value, ...] = ()

    @classmethod
    def parse(cls, spec: str) -> Self:
        key, _, interval = (part.strip() for part in spec.rpartition("="))
        bounds, colon, scale = (part.strip() for part in interval.partition(":"))
        if not key or not spec.strip().isprintable():
            raise Refused(f"--tune {spec!r} is not a range. Write {FORMS}.")
        file, name = split_key(key)
        if "," in interval and ".." not in interval:
            options = _parse_options(spec, interval, in_shell=file is None or file.lower().endswith(".sh"))
            return cls(key, file, name, 0, len(options) - 1, log=False, spec=spec.strip(), options=options)
        if colon and scale.lower() != "log":
            raise Refused(f"--tune {spec}: {scale!r} is not a scale. End with :log, or leave it out.")
        low, high = _parse_bounds(spec, bounds)
        if colon and low <= 0:
            raise Refused(f"--tune {spec}: a log range must lie above zero. Raise LOW, or leave out :log.")
        return cls(key, file, name, low, high, log=bool(colon), spec=spec.strip())

    def is_whole(self, present: Value) -> bool:
        """Whether only integers are tried: the bounds and the present value are all ints, and the range is not 0..1."""
        written_whole = all(isinstance(number, int) for number in (self.low, self.high, present))
        return written_whole and (self.low, self.high) != (0, 1)

    @property
    def is_switch(self) -> bool:
        return bool(self.options) and all(isinstance(option, bool) for option in self.options)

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
        advice = "Put two dots between two numbers, as in 0.1..0.5, or commas between options, as in adam,sgd."
        raise Refused(f"--tune {spec}: {bounds!r} is not a range. {advice}")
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


def _parse_options(spec: str, listed: str, in_shell: bool) -> tuple[Value, ...]:
    """The options in the order given or, if all are numbers, in rising order."""
    texts = [text.strip() for text in listed.split(",")]
    if len(texts) > MOST_OPTIONS:
        raise Refused(f"--tune {spec}: a choice may have at most {MOST_OPTIONS} options.")
    options = [_parse_option(spec, text, in_shell) for text in texts]
    if len(set(options)) < len(options):
        raise Refused(f"--tune {spec}: two of the options are the same. List each once.")
    numbers = [number for option in options if (number := as_number(option)) is not None]
    return tuple(sorted(numbers) if len(numbers) == len(options) else options)


def _parse_option(spec: str, text: str, in_shell: bool) -> Value:
    """Quotes make an option text. A command line has no null, so there `null` and `None` are passed on as typed."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if not is_quoted and parse_number(text) is not None:
        return _parse_bound(spec, text)
    word = text[1:-1] if is_quoted else text
    if not WORD.fullmatch(word):
        raise Refused(f"--tune {spec}: {text!r} is not an option. Use numbers, or words of A-Z, 0-9 and _ . / + -.")
    if is_quoted:
        return word
    return None if word in ("null", "None") and not in_shell else BOOLEANS.get(word.lower(), word)


def idea_of_trial(values: Mapping[str, Value]) -> str:
    """A trial's description. It names no old values, since the trial may be rebased onto a main that has others."""
    changes = (f"{split_key(key)[1]} to {format_value(value)}" for key, value in values.items())
    return f"The tuner sets {', '.join(changes)}."
