"""Parsing numbers, and formatting them so that Python, YAML, JSON, TOML and a command line all read them alike."""

import math
import re
from decimal import Decimal

Number = int | float

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}")
_DECIMAL = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
_LONGEST_CHARS = 100


def parse_number(text: str) -> Number | None:
    """The finite decimal number that `text` holds, or None."""
    if len(text) > _LONGEST_CHARS or not _DECIMAL.fullmatch(text):
        return None
    return int(text) if _INTEGER.fullmatch(text) else as_number(float(text))


def as_number(value: object) -> Number | None:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def format_number(number: Number) -> str:
    """Format a number. A float always gets a decimal point, because YAML 1.1 reads `1e-05` as a string."""
    if isinstance(number, int):
        return str(number)
    digits, e, exponent = repr(float(number)).partition("e")
    return f"{digits if '.' in digits else digits + '.0'}{e}{exponent}"


def format_without_exponent(number: Number) -> str:
    """Format with no exponent: argparse takes `-1.0e-05` for an unknown flag, but `-0.00001` for a value."""
    return format(Decimal(format_number(number)), "f")
