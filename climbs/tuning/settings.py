"""A named value, as every format's reader reports it."""

from dataclasses import dataclass
from enum import Enum, auto

from autolab.climbs.tuning.numbers import Number


class Unreadable(Exception):
    """The text is not valid in its format. The message says where."""


class Kind(Enum):
    VALUE = auto()  # An assignment, a field or a key.
    OPTION = auto()  # The default of a command-line option.
    ARGUMENT = auto()  # Passed in a call.
    FLAG = auto()  # Passed on a command line.


@dataclass(frozen=True)
class Setting:
    name: str  # The full dotted name, such as optim.lr.
    number: Number | None  # None for anything but a plain number.
    start: int = 0  # The value's offsets in the text, where the reader knows them.
    end: int = 0
    kind: Kind = Kind.VALUE
    aliases: tuple[str, ...] = ()
    declared: str | None = None  # "int" or "float", where the code says so.
    branch: tuple[int, ...] = ()  # The conditional blocks around it, outermost first.

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def leaf(self) -> str:
        return self.name.rpartition(".")[2]


def dotted(*parts: object) -> str:
    return ".".join(str(part) for part in parts if part != "")
