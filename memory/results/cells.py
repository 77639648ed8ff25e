"""Parsing one cell: a number in any locale's format, or a sign that there is none."""

import re
from dataclasses import dataclass

_UNFINISHED = re.compile(
    r"(?i)fail|crash|error|(?<![blrz])oom\b|\bnans?\b|\bready|\bcoding|(?<!s)kill|out.of.memory"
    r"|time.?out|timed.out|prun|running|waiting|schedul|pending|queued|in.?progress|cancel|abort|diverg|preempt"
    r"|invalid|incomplete|unfinished|unsuccess|stopp(?:ed|ing)|paused|interrupt|skipped|dnf"
)
_MISSING = re.compile(r"(?i)[-\u2013\u2014?]*|[-+]?(?:nan|inf|infinity|∞)|n/?a|<na>|none|null|tbd|#.*")
_AMOUNT = re.compile(
    r"(?P<digits>[-+]?(?:\d[\d.,' ]{0,40}|[.,]\d{1,40})(?:[eE][-+]?\d{1,3})?) ?(?P<unit>%|[a-zA-Zµ/]{1,12})?"
    r"(?: ?(?:±|\+/?-) ?[\d.,]+ ?(?P<unit_after_spread>%)?)?"
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Amount:
    digits: str
    unit: str

    @property
    def decimal_mark(self) -> str:
        """The decimal mark that this number alone proves, or "" if it proves none, as 12 and 1,234 do not."""
        marks: list[str] = re.findall("[.,]", self.digits)
        if _GROUPED.fullmatch(self.digits):
            return OTHER_MARK[marks[0]] if len(marks) > 1 else ""
        return marks[-1] if marks and marks.count(marks[-1]) == 1 else ""

    @property
    def unclear_mark(self) -> str:
        """The mark in a number such as 1,234 or 2.913, which may be a decimal mark or may separate thousands."""
        grouped = _GROUPED.fullmatch(self.digits)
        return grouped[1] if grouped and not self.decimal_mark else ""

    def written_plainly(self, decimal_mark: str) -> str | None:
        """As Python writes numbers, or None if it is not one. `decimal_mark` settles only an unclear number."""
        whole, _, fraction = self.digits.partition(self.decimal_mark or decimal_mark)
        if re.search("[.,' ]", whole) and not re.fullmatch(r"[-+]?\d{1,3}(?:[.,' ]\d{3})+", whole):
            return None
        number = re.sub("[.,' ]", "", whole) + (f".{fraction}" if fraction else "")
        return number if re.fullmatch(r"[-+]?(?:\d+|\d*\.\d+|\d+\.(?=[eE]))(?:[eE][-+]?\d+)?", number) else None

    def value(self, decimal_mark: str) -> float | None:
        number = self.written_plainly(decimal_mark)
        return None if number is None else float(number)


def amount_in(cell: str) -> Amount | None:
    found = _AMOUNT.fullmatch(cell.strip("*`'").replace("\u2212", "-"))
    return Amount(found["digits"].strip(), found["unit"] or found["unit_after_spread"] or "") if found else None


def is_unfinished(status: str) -> bool:
    return bool(_UNFINISHED.search(status))


def is_blank(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def canonical(cell: str) -> str:
    """Normalize a value, so that it compares equal however a spreadsheet saved it."""
    try:
        return f"{float(cell.replace(',', '.')):.6g}"
    except ValueError:
        return cell.casefold()
