"""Numbers as programs print them: their value, and how finely they were printed."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

_NOT_FINITE = r"(?i:nan(?:\(\w{0,20}\))?|inf(?:inity)?|∞|\d\.\#(?:inf|ind|[qs]nan)\d*+)"
_CLOCK = r"\d{1,4}(?::\d\d){1,2}(?:\.\d{1,9})?"
_SPAN = r"(?:\d{1,4}h\ ?\d\d?m(?:in)?(?:\ ?[\d.]{1,12}s)?|\d{1,4}m(?:in)?\ ?[\d.]{1,12}s)\b"
_GROUPED = r"\d{1,3}(?>(?:[,_'\u00a0\u2009\u202f]\d{3}){1,8})(?!\d)(?:\.\d{1,60}+)?"
_DECIMAL = r"(?:\d{1,60}+(?>(?:[.,]\d{1,60}+|\.(?=[eE][-+]?\d))?)|\.\d{1,60}+)(?>(?:[eE][-+]?\d{1,3}+)?)"
NUMBER = rf"[-+\u2212]?(?>{_NOT_FINITE}|{_CLOCK}|{_SPAN}|{_GROUPED}|{_DECIMAL})"
"""A regex for a number. It treats all digits alike, and has no capturing group."""

_NUMBER = re.compile(NUMBER)
_DURATION = re.compile(rf"([-+]?)({_CLOCK}|{_SPAN})")
_THOUSANDS = re.compile(rf"[-+]?(?!0){_GROUPED}")
_SEPARATORS = re.compile(r"[^-+.\d]")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def value_of(printed: str) -> float:
    """The value of a printed number. NaN for anything else."""
    try:
        return float(printed)
    except ValueError:
        return float(_as_decimal(printed))


def resolution_of(printed: str, alike: Iterable[str] = (), least_digits: int = 1, *, is_float: bool = False) -> float:
    """The unit of a finite number's last digit.

    `repr` and `%g` drop trailing zeros, so 0.5 among values such as 0.5127 stands for 0.5000. `alike` holds other
    values from the same print statement, which show how many digits it gives.
    """
    number = _as_decimal(printed)
    seen = [number, *(other for other in map(_as_decimal, alike) if other.is_finite())]
    finest = min(int(other.as_tuple().exponent) for other in seen)
    digits = max(len(other.as_tuple().digits) for other in seen)
    exponent = max(finest, number.adjusted() - digits + 1) if number else finest
    if is_float or "." in printed:
        exponent = min(exponent, number.adjusted() - least_digits + 1)
    unit = float(f"1e{exponent}")
    return unit if math.isfinite(unit) else 0.0


def _as_decimal(printed: str) -> Decimal:
    printed = printed.replace("\u2212", "-")
    try:
        if duration := _DURATION.fullmatch(printed):
            return _seconds(duration[2]) * (-1 if duration[1] == "-" else 1)
        if _THOUSANDS.fullmatch(printed):
            return Decimal(_SEPARATORS.sub("", printed))
        if "∞" in printed or "#inf" in printed.lower():
            return Decimal("-inf" if printed[0] == "-" else "inf")
        number = Decimal(printed.replace(",", "."))
    except ArithmeticError:
        return Decimal("nan")
    return Decimal("nan") if number.is_nan() else number


def _seconds(duration: str) -> Decimal:
    total = Decimal(0)
    for part in re.findall(r"[\d.]+", duration):
        total = total * 60 + Decimal(part)
    return total * 60 if duration.endswith(("m", "min")) else total
