"""Telling Python source from output. Some scripts print their own code first, and a traceback quotes it."""

import re
from enum import Enum

_MAX_STRING_LINES = 200
_STATEMENT = re.compile(
    r"""[ \t]*+(?:
        import\ [\w.]++(?:\ as\ \w++|(?>(?:,\ ?[\w.]++)*))\ *+(?:\#|$) | from\ [\w.]++\ import\  | \#!/
      | (?:async\ )?def\ \w++\( | class\ [A-Z_]\w*+(?:\(.*\))?:$ | if\ __name__ | @dataclass
      | for\ [\w,()\ ]{1,60}\ in\ \S*[(\[].*:$ | with\ [\w.]++\(.*:$ | File\ ".*",\ line\ \d
    )""",
    re.VERBOSE,
)
_CODE = re.compile(
    r"""
      [ \t]++(?![\w/\ ]++:\ *+-?\d) | [#)\]}@] | $ | [\w.]++\(
    | (?:if|elif|else|for|while|try|except|finally|with)\b.*:\ *+(?:\#|$) | assert\b
    | [\w.\[\]"']++ (?>(?:,\ [\w.]++)*) (?::\ [A-Za-z][\w.\[\],|]*+)? \ ++[-+*/]?=\ (?![-\d.]++,?\ ++[^-+*/\#\ ])
    """,
    re.VERBOSE,
)
_STRING_START = re.compile(r"""[ \t]*+[rf]?(?:\"\"\"|''')""")


class LineKind(Enum):
    """What a line looks like, taken alone."""

    OUTPUT = "only output looks like this"
    EITHER = "code or output, such as `loss = 0.0`"
    STATEMENT = "only code looks like this"
    QUOTES = "code that opens or closes a long string"
    LATE_QUOTES = "text that ends a long string"


def kind_of_line(line: str) -> LineKind:
    if (line.count('"""') + line.count("'''")) % 2:
        return LineKind.QUOTES if _STRING_START.match(line) else LineKind.LATE_QUOTES
    if _STATEMENT.match(line):
        return LineKind.STATEMENT
    return LineKind.EITHER if _CODE.match(line) else LineKind.OUTPUT


class Listing:
    """Tracks printed source code. It starts at a line that can only be code, and lasts until one that cannot be."""

    def __init__(self) -> None:
        self.is_open = False
        self._string_lines_left = 0

    def includes(self, look: LineKind, *, has_score: bool) -> bool:
        """Whether the next line is source.

        After the first score, a triple quote is more likely a model's sample.
        """
        has_quotes = look in (LineKind.QUOTES, LineKind.LATE_QUOTES)
        if self._string_lines_left:
            self._string_lines_left = 0 if has_quotes else self._string_lines_left - 1
        elif not has_score and (look is LineKind.QUOTES or (has_quotes and self.is_open)):
            self.is_open, self._string_lines_left = True, _MAX_STRING_LINES
        elif look is not LineKind.EITHER:
            self.is_open = look is LineKind.STATEMENT
        return self.is_open
