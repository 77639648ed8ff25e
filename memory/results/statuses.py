"""Which columns say how a run ended, and whether the score of a run that ended so counts."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from autolab.memory.results import cells, columns
from autolab.memory.results.columns import Role
from autolab.memory.results.corrections import NO_COLUMN, Corrections, Unclear
from autolab.memory.results.goal import MAX_NAMES_LISTED, named
from autolab.memory.results.table import Row, Table

_FINISHED = re.compile(
    r"\b(?:ok(?:ay)?|done|finish(?:ed)?|completed?|succe\w+|pass(?:ed)?|converged|good|valid|keep|kept|merged"
    r"|discard(?:ed)?|revert(?:ed)?|reject(?:ed)?|accept(?:ed)?|inconclusive|baseline|best|better|worse|improved)\b|[✓✔✅]"
)
_STOPPED_EARLY = re.compile(r"early[ _-]?stop\w*|stop\w*[ _-]early")
_NEGATED = re.compile(r"\b(?:no|not|never|without|zero|0|didn't) (?:yet )?(\w+(?: or \w+)*)")
_YES_OR_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FLAGS = {
    **dict.fromkeys(["success", "succeeded", "completed", "finished"], True),
    **dict.fromkeys(["failed", "crashed", "diverged"], False),
}
_EXIT_CODE = re.compile(r"(?:exit|return)_?(?:code|status)")
_ERROR_MESSAGE = re.compile(r"(?:error|exception|failure)(?:_?(?:message|msg|reason))?|traceback")
TERMINATED = "terminated"


class Ending(Enum):
    FINISHED = auto()
    UNFINISHED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Status:
    status: str
    rows: int
    ending: Ending

    @property
    def is_unknown(self) -> bool:
        return self.ending is Ending.UNKNOWN

    @property
    def counts(self) -> bool:
        return self.ending is not Ending.UNFINISHED


def status_columns(table: Table, score_column: str, asked: str) -> list[str]:
    if asked and (found := named(table, asked)):
        return found[:1]
    if asked.casefold() == NO_COLUMN:
        return []
    if asked:
        listed = ", ".join(header[:60] for header in table.headers[:MAX_NAMES_LISTED])
        raise Unclear(f"No column is named {asked}.", "status_column", f"Give --status-column one of: {listed}.")
    return [header for header in table.headers if header != score_column and _holds_statuses(header, table.rows)]


def status_of(row: Row, headers: list[str]) -> str:
    return ", ".join(_parts(row, headers))


def statuses_in(rows: list[Row], headers: list[str], corrections: Corrections) -> dict[str, Status]:
    """Each distinct status, the commonest first. A run is unfinished if any of its status columns says so."""
    tally = Counter(parts for row in rows if (parts := _parts(row, headers)))
    endings = {part: _ending(part) for parts in tally for part in parts}
    if TERMINATED in endings:
        others = {_ending(part) for part in endings if part != TERMINATED and not _STOPPED_EARLY.search(part[:200])}
        unmarked = {Ending.UNKNOWN} if tally.total() < len(rows) else set()
        endings[TERMINATED] = _ending_of_terminated(others | unmarked)
    asked = {status.lower(): Ending.FINISHED for status in corrections.succeeded}
    asked |= {status.lower(): Ending.UNFINISHED for status in corrections.failed}
    found = {}
    for parts, times in tally.most_common():
        status, said = ", ".join(parts), {asked.get(part, endings[part]) for part in parts}
        ending = next(each for each in (Ending.UNFINISHED, Ending.FINISHED, Ending.UNKNOWN) if each in said)
        found[status] = Status(status, times, asked.get(status, ending))
    return found


def _ending_of_terminated(others: set[Ending]) -> Ending:
    """Ray Tune calls every finished trial terminated. Beside runs that are called finished, it means killed."""
    if Ending.FINISHED in others:
        return Ending.UNFINISHED
    return Ending.UNKNOWN if Ending.UNKNOWN in others else Ending.FINISHED


def _parts(row: Row, headers: list[str]) -> tuple[str, ...]:
    filled = ((header, row.cells.get(header, "-").lower()) for header in headers)
    return tuple(_in_words(header, cell) for header, cell in filled if cell != "-")


def _in_words(header: str, cell: str) -> str:
    """A yes or no under `success` or `crashed`, an exit code or an error message, as a status."""
    name = columns.name_of(header)
    if name in _FLAGS and cell in _YES_OR_NO:
        return "finished" if _YES_OR_NO[cell] == _FLAGS[name] else "failed"
    if _EXIT_CODE.fullmatch(name) and re.fullmatch(r"-?\d+(?:\.0)?", cell):
        return "failed" if float(cell) else "finished"
    return "failed" if _ERROR_MESSAGE.fullmatch(name) and _is_error_message(cell) else cell


def _is_error_message(cell: str) -> bool:
    """A column named `error` may hold a measure instead, or say that there was none."""
    is_prose = bool(re.search(r"[^\W\d_]{3}", cell)) and not (cells.amount_in(cell) or cells.is_blank(cell))
    return is_prose and cell not in _YES_OR_NO and _ending(cell) is not Ending.FINISHED


@lru_cache(maxsize=4096)
def _ending(status: str) -> Ending:
    """A negation turns its word around: "no errors" says that the run finished, and "not done" that it did not."""
    words = _STOPPED_EARLY.sub("done", re.sub("[_-]", " ", status[:200]))
    negated = " ".join(_NEGATED.findall(words))
    stated = _NEGATED.sub("", words)
    if cells.is_unfinished(stated) or re.search(
        r"finish|complete|done|succe|valid|pass|\bok|start|\brun\b|[✗✘❌]", negated
    ):
        return Ending.UNFINISHED
    if _FINISHED.search(words) or cells.is_unfinished(negated):
        return Ending.FINISHED
    return Ending.UNFINISHED if re.search("terminat|[✗✘❌]", stated) else Ending.UNKNOWN


def _holds_statuses(header: str, rows: list[Row]) -> bool:
    """Go by the values, with a header such as `trial_status` as a hint. `random_state` holds no status."""
    role, last_word = columns.role_of(header), columns.name_of(header).rpartition("_")[2]
    if role is Role.STATUS:
        return True
    if role in (Role.LABEL, Role.DESCRIPTION) or columns.is_declared_setting(header):
        return False
    values = [_in_words(header, row.cells[header].lower()) for row in rows if header in row.cells]
    if columns.name_of(header) in _FLAGS and any(map(str.isdigit, values)):
        return False  # It counts something, such as the tests that failed.
    if not (words := [value for value in values if re.search(r"[^\W\d_]{2}|[✓✔✅✗✘❌]", value)]):
        return False
    endings = [_ending(value) for value in words if len(value) <= 40]
    known = [ending for ending in endings if ending is not Ending.UNKNOWN]
    if last_word in columns.STATUSES:
        return last_word == "status" or bool(known)
    has_failure = any(re.search(r"\b(?:fail(?:ed|ure)?|crash(?:ed)?|error(?:ed)?|oom|killed)$", word) for word in words)
    has_success = any(re.fullmatch(r"ok|done|finished|completed?|succe\w+|pass(?:ed)?|[✓✔✅]", word) for word in words)
    is_marked_only_on_failure = has_failure and len(known) == len(values) < len(rows)
    has_both = Ending.UNFINISHED in known and (has_success or (has_failure and TERMINATED in words))
    return is_marked_only_on_failure or (has_both and len(known) > len(values) / 2)
