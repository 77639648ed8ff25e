"""Finding jobs by a score or a gain, typed as the pages show it."""

import re
from decimal import Decimal

from django.db.models import Q

SCORE_DIGITS = 5
"""The significant digits of a score in a list of jobs."""
_NUMBER = re.compile(r"[-+]?(\d{1,20}\.?\d{0,20}|\.\d{1,20})(e[-+]?\d{1,2})?")


def showing(word: str) -> Q:
    """The jobs whose score rounds to this number or starts with it. With a sign, also those whose gain does."""
    text = word.lower().replace("\N{MINUS SIGN}", "-").replace(",", "")
    if not _NUMBER.fullmatch(text):
        return Q()
    number = Decimal(text)
    if "." in text or "e" in text:
        step = Decimal(1).scaleb(int(number.as_tuple().exponent))
        toward_zero, away = step / 2, step
    else:  # "2", as in "layer 2", must not find every score from 1.5 to 3.
        toward_zero = away = Decimal(1).scaleb(min(0, number.adjusted() + 1 - SCORE_DIGITS)) / 2
    nearest, farthest = float(abs(number) - toward_zero), float(abs(number) + away)

    def within(field: str) -> Q:
        if number.is_signed():
            return Q(**{f"{field}__lte": -nearest, f"{field}__gt": -farthest})
        return Q(**{f"{field}__gte": nearest, f"{field}__lt": farthest})

    return within("score") | within("evidence__gain") if text[0] in "+-" else within("score")
