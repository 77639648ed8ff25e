"""A list of a table's rows, as a person types it."""

import re

from autolab.common.errors import Refused

MAX_NUMBERS = 5000


def row_numbers(text: str) -> list[int]:
    """The numbers in a text such as "4, 7-9"."""
    numbers: list[int] = []
    for part in re.sub(r" ?[-\u2013] ?", "-", text).replace(",", " ").split():
        found = re.fullmatch(r"([1-9]\d{0,8})(?:-(\d{1,9}))?", part)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise Refused(f"{part[:40]!r} is not a line number, or a range such as 7-9.")
        if len(numbers) + len(span) > MAX_NUMBERS:
            raise Refused(f"That is more than {MAX_NUMBERS:,} rows.")
        numbers += span
    return numbers
