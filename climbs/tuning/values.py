"""What a setting may hold: a number, true or false, a word, or null."""

import re
from enum import Enum, auto

from autolab.climbs.tuning.numbers import Number, as_number


class Opaque(Enum):
    """Stands for whatever the tuner cannot replace: an expression, a list, a variable or a sentence."""

    OPAQUE = auto()


OPAQUE = Opaque.OPAQUE
Value = Number | bool | str | None

WORD = re.compile(r"[A-Za-z0-9_./][A-Za-z0-9_./+-]{0,99}")
"""Text that needs no escaping in any format, encoding or shell."""
BOOLEANS = {"true": True, "false": False}


def as_value(found: object) -> Value | Opaque:
    if isinstance(found, str):
        return found if WORD.fullmatch(found) else OPAQUE
    if found is None or isinstance(found, bool):
        return found
    return OPAQUE if (number := as_number(found)) is None else number


def type_of(value: Value) -> str:
    """The type in words. A whole number and a fraction are of one type."""
    return {bool: "true or false", str: "text", type(None): "null"}.get(type(value), "a number")


def is_same(one: Value | Opaque, other: Value | Opaque) -> bool:
    """Like `==`, except that true is not 1."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def format_value(value: Value) -> str:
    """As a person would write it in a spec."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
