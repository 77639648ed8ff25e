"""What a person can correct about how a table is read, and the warnings and refusals that ask them to."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from autolab.common.errors import Refused

DECIMAL_MARKS = {"point": ".", "comma": ","}
SCALES = ("fraction", "percent")
NO_COLUMN = "none"


@dataclass(frozen=True)
class Corrections:
    """What is left empty is inferred from the table. Rows are given by their `Row.number`."""

    status_column: str = ""
    succeeded: Collection[str] = ()
    failed: Collection[str] = ()
    decimal: str = ""
    scale: str = ""
    leave_out: Collection[int] = ()
    keep: Collection[int] = ()


class Doubt(str):
    """A message that ends by naming a flag. A page shows only its `cause`, and points at the control for `setting`."""

    cause: str
    setting: str

    def __new__(cls, cause: str, setting: str = "", advice: str = "") -> Self:
        doubt = super().__new__(cls, f"{cause} {advice}".rstrip())
        doubt.cause, doubt.setting = cause, setting
        return doubt


class Unclear(Refused):
    """The table can be read in more than one way, and a correction would settle it."""

    def __init__(self, cause: str, setting: str, advice: str) -> None:
        self.doubt = Doubt(cause, setting, advice)
        super().__init__(self.doubt)
