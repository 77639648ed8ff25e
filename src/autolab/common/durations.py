"""Lengths of time, as people type them."""

import math
import re

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration_s(text: str) -> int:
    """Parse 90, 90s, 10m, 1.5h or 1h30m into seconds."""
    spelled = f"{text}s" if text[-1:].isdigit() and not any(unit in text for unit in _UNITS_S) else text
    part = r"(\d{1,9}(?:\.\d+)?)\s*([smhd])(?:ecs?|econds?|ins?|inutes?|rs?|ours?|ays?)?\s*"
    if not re.fullmatch(f"(?:{part})+", spelled):
        raise ValueError(f"{text!r} is not a duration such as 90s, 10m or 2h.")
    return math.ceil(sum(float(number) * _UNITS_S[unit] for number, unit in re.findall(part, spelled)))


def format_duration(seconds: int) -> str:
    unit = next(unit for unit in "hms" if seconds % _UNITS_S[unit] == 0)
    return f"{seconds // _UNITS_S[unit]}{unit}"
