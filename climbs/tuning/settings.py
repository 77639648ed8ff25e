"""A named value, as every format's reader reports it."""

from dataclasses import dataclass
from enum import Enum, auto

from autolab.climbs.tuning.numbers import Number, as_number
from autolab.climbs.tuning.values import OPAQUE, Opaque, Value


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
    value: Value | Opaque
    start: int = 0  # The value's offsets in the text, where the reader knows them.
    end: int = 0
    kind: Kind = Kind.VALUE
    aliases: tuple[str, ...] = ()
    declared: str | None = None  # "int" or "float", where the code says so.
    branch: tuple[int, ...] = ()  # The conditional blocks around it, outermost first.
    is_bare: bool = False  # A flag with no value, which is true by being there. Its offsets are the flag's own.

    @property
    def number(self) -> Number | None:
        return as_number(self.value)

    @property
    def has_value(self) -> bool:
        return self.value is not OPAQUE and self.value is not None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def leaf(self) -> str:
        return self.name.rpartition(".")[2]


def dotted(*parts: object) -> str:
    return ".".join(str(part) for part in parts if part != "")
