"""Making a program's output safe to show in a terminal or to put in a prompt."""

import re

_ESCAPE_SEQUENCE = re.compile(
    r"""
      (?:\x1b\[|\x9b) [0-?]*+ [ -/]*+ [@-~]?                    # colours and cursor moves
    | \x1b[\]PX^_] [^\x07\x1b\x9c\r\n]*+ (?:\x07|\x1b\\|\x9c)     # titles, links and other strings
    | \x1b [ -/]*+ [0-~]?
    """,
    re.VERBOSE,
)
# The last two ranges reverse the direction of text, which can make it read as something that it is not.
_CONTROL_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")
_CURSOR_MOVE = re.compile(r"(\r|\x08+|\x1b\[[012]?K|\x1b\[[01]?G)")


def plain(text: str) -> str:
    """The text without escape sequences, control codes or lone surrogates. Newlines and tabs stay."""
    if text.isprintable():
        return text
    return _LONE_SURROGATE.sub("\ufffd", _CONTROL_CODE.sub("", without_escapes(text)))


def without_escapes(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text or "\x9b" in text else text


def as_data(text: str, label: str) -> str:
    """Mark text that a program, a file or a model produced. Nothing in it can close the mark."""
    inner = re.sub(r"</(\s*data)", r"<\\/\1", plain(text), flags=re.IGNORECASE)
    name = plain(label).replace('"', "'").replace("\n", " ").replace(">", ")")
    return f'<data name="{name}">\n{inner.rstrip()}\n</data>'


def as_displayed(text: str) -> str:
    """The plain text that a terminal would be left showing, so a progress bar collapses to its last state."""
    return "\n".join(map(_displayed_line, text.split("\n")))


def _displayed_line(line: str) -> str:
    parts = _CURSOR_MOVE.split(line)
    if len(parts) == 1:
        return plain(line)
    row = _Row()
    row.write(parts[0])
    for move, text in zip(parts[1::2], parts[2::2], strict=True):
        row.move(move)
        row.write(text)
    return "".join(row.cells).rstrip(" ")


class _Row:
    """One row of a terminal, with its cursor."""

    def __init__(self) -> None:
        self.cells: list[str] = []
        self.column = 0
        self.blank_columns = 0  # Known to be blank from the left, so that erasing again costs nothing.

    def write(self, text: str) -> None:
        if text := plain(text):
            self.blank_columns = min(self.blank_columns, self.column)
            self.cells[self.column : self.column + len(text)] = text
            self.column += len(text)

    def move(self, code: str) -> None:
        if code[0] == "\b":
            self.column = max(0, self.column - len(code))
        elif code[-1] != "K":
            self.column = 0
        else:
            self._erase(before=code[2] in "12", after=code[2] != "1")

    def _erase(self, *, before: bool, after: bool) -> None:
        if after:
            del self.cells[self.column :]
        if before and self.blank_columns < self.column:
            self.cells[self.blank_columns : self.column] = " " * (self.column - self.blank_columns)
            self.blank_columns = self.column
