"""Attempts as text for the planner: one line each, in parts that fit a memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from autolab.common.direction import Direction
from autolab.common.figures import count
from autolab.memory.results.attempts import Attempt, History
from autolab.memory.results.columns import shown
from autolab.memory.results.goal import Goal

MAX_LINE_CHARACTERS = 2000
MAX_VALUES_CHARACTERS = 600
_VERDICTS = {"keep": "kept", "discard": "discarded", "crash": "crashed", "fail": "failed"}
_VERDICTS |= dict.fromkeys(["complete", "completed", "finished"], "")


@dataclass(frozen=True)
class Part:
    text: str
    attempts: list[Attempt]


def outcome_of(history: History) -> str:
    failed = f", {history.failed:,} with no usable score" if history.failed else ""
    attempts = f"{count(len(history.attempts), 'attempt')}{failed}."
    if history.best is None:
        return attempts
    return f"{attempts} {best_is(history.goal)} {_figure(history.best.score or 0)}."


def best_is(goal: Goal) -> str:
    return f"The {'lowest' if goal.direction is Direction.MINIMIZE else 'highest'} {goal.metric}, and so the best, is"


def opening_for(name: str) -> str:
    return f"Results from before this climb. {name} has "


def line_of(attempt: Attempt | None, history: History) -> str:
    """The attempt as the planner will read it."""
    if attempt is None:
        return ""
    return _line(attempt, history.goal.metric, _shared(history.attempts), is_best=False).removeprefix("- ")


def parts_of(history: History, attempts: list[Attempt], name: str, characters: int) -> Iterator[Part]:
    """Settings that every attempt shares are said once, at the top of each part."""
    shared, best = _shared(history.attempts), history.best
    top = _cut(opening_for(name) + outcome_of(history), MAX_LINE_CHARACTERS)
    top += f" All have {_values(shared)}.\n" if shared else "\n"
    text, taken = top, list[Attempt]()
    for attempt in attempts:
        line = _line(attempt, history.goal.metric, shared, is_best=attempt is best)
        if len(text) + len(line) + 1 > characters:
            yield Part(text, taken)
            text, taken = top, []
        text += f"\n{line}"
        taken.append(attempt)
    if taken:
        yield Part(text, taken)


def _shared(attempts: list[Attempt]) -> dict[str, str]:
    first, *rest = attempts
    return {
        name: cell for name, cell in first.settings.items() if rest and all(a.settings.get(name) == cell for a in rest)
    }


def _line(attempt: Attempt, metric: str, shared: dict[str, str], *, is_best: bool) -> str:
    settings = _values({name: cell for name, cell in attempt.settings.items() if name not in shared})
    change = "; ".join(filter(None, [_cut(attempt.description, MAX_LINE_CHARACTERS), settings]))
    label = _cut(attempt.label, 80)
    what = f"{change} ({label})" if change and label else change or label or "No description"
    result = "no score" if attempt.score is None else f"{_cut(metric, 80)} {_figure(attempt.score)}"
    result += f" ({_values(attempt.measures)})" if attempt.measures else ""
    verdict = _cut(_VERDICTS.get(attempt.status, attempt.status).replace("_", " "), 80)
    parts = [f"- {what}: {result}", verdict[:1].upper() + verdict[1:], "The best" if is_best else ""]
    return ". ".join(filter(None, parts)) + "."


def _figure(score: float) -> str:
    return f"{score:.7g}" if abs(score) < 10_000 else f"{score:.15g}"


def _values(cells: dict[str, str]) -> str:
    return _cut(", ".join(f"{shown(name)}={_brief(cell)}" for name, cell in cells.items()), MAX_VALUES_CHARACTERS)


def _brief(cell: str) -> str:
    """Shorten a value: round a long float to five digits, and turn a pandas duration into seconds."""
    if re.fullmatch(r"-?\d+[.,]\d{7,}(?:[eE][-+]?\d+)?", cell):
        return f"{float(cell.replace(',', '.')):.5g}"
    if span := re.fullmatch(r"(\d{1,4}) days? (\d\d):(\d\d):(\d\d(?:\.\d+)?)", cell):
        days, hours, minutes, seconds = map(float, span.groups())
        return f"{round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 2):.8g} s"
    return _cut(cell, 100)


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"
