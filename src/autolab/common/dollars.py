"""Amounts of money, as people type them."""

import math
import re

_AMOUNT = re.compile(r"(?:US)?\$?\s*(\S+?)\s*(?:\$|USD)?", re.IGNORECASE)
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def parse_dollars(text: str) -> float:
    """Parse 5, $5, 5 USD or $1,250.50. Any other comma is refused, since it may stand for a decimal point."""
    if len(text) > 100:
        raise ValueError("That is too long for an amount in dollars.")
    amount = found[1] if (found := _AMOUNT.fullmatch(text.strip())) else ""
    dollars = float(amount.replace(",", "") if _IN_THOUSANDS.fullmatch(amount) else amount)
    if not math.isfinite(dollars):
        raise ValueError(f"{text!r} is not an amount in dollars.")
    return dollars
