"""Formatting numbers, sizes and lists for people."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal


def figure(value: float, digits: int = 4) -> str:
    """Round to significant digits, but keep every digit before the point: 12345.6 gives 12,346."""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e15 else f"{value:.{digits}g}"


def figures(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits to tell them apart."""
    digits = next((n for n in range(4, 13) if figure(first, n) != figure(second, n)), 4)
    return figure(first, digits), figure(second, digits)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def time_in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return count(round(seconds / 60), "minute") if seconds < 5400 else count(round(seconds / 3600), "hour")


def machine_time(seconds: float) -> str:
    """Without its sign, and in hours from a tenth of one."""
    seconds = abs(seconds)
    return f"{figure(seconds / 3600, 2)} machine-hours" if seconds >= 360 else time_in_words(seconds)


def savings(saved_s: float) -> str:
    """What early stops and short runs have saved, as a sentence. Empty if there have been none."""
    amount = machine_time(saved_s)
    if saved_s < 0:
        return f"Short runs have so far cost {amount} more than they saved."
    return f"Not running losers in full has saved {amount}." if saved_s else ""


def size_in_words(size_bytes: int) -> str:
    if size_bytes < 1024**2:
        return f"{-(-size_bytes // 1024)} KB"
    unit, name = (1024**2, "MB") if size_bytes < 1024**3 else (1024**3, "GB")
    return f"{-(-size_bytes * 10 // unit) / 10:,.1f} {name}".replace(".0 ", " ")


def money(usd: Decimal | float) -> str:
    return f"${usd:,.2f}" if usd == 0 or usd >= 0.1 else f"${usd:.4f}"


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def kinds_of(models: Sequence[str]) -> str:
    """Count the GPUs of each model, as in "2 x A100, 1 x T4"."""
    return ", ".join(f"{number} x {model}" for model, number in Counter(models).items())
