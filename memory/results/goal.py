"""Which column holds the score, and which way is better."""

from dataclasses import dataclass

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.memory.results import columns
from autolab.memory.results.table import Table
from autolab.scores.names import key_of

MAX_NAMES_LISTED = 12


@dataclass(frozen=True)
class Goal:
    metric: str
    direction: Direction


def score_column(table: Table, asked: str, climb: Goal) -> str:
    """What the person asks for comes first, then what the file says, then the climb's own metric."""
    if asked:
        found = _named(table, asked)
        problem = f"{'More than one' if found else 'No'} column is named {asked}."
    else:
        declared = [metric for metric in table.directions if metric in table.headers]
        found = declared or _named(table, climb.metric) or columns.likeliest_metrics(table.headers)
        problem = "It is not clear which column is the score."
    if len(found) != 1:
        raise Refused(f"{problem} Give --metric one of: {', '.join((found or _choices(table))[:MAX_NAMES_LISTED])}.")
    return found[0]


def direction_for(table: Table, column: str, asked: Direction | None, climb: Goal) -> tuple[Direction, list[str]]:
    """Whether the column is minimized or maximized, with a warning if that had to be assumed."""
    of_climb = climb.direction if column in _named(table, climb.metric) else None
    if known := asked or table.directions.get(column) or of_climb or columns.direction_of(column):
        return known, []
    if key_of(column) not in columns.SCORES:
        raise Refused(f"It does not say which way {column} is better. Add --minimize or --maximize.")
    other = "--maximize" if climb.direction is Direction.MINIMIZE else "--minimize"
    return climb.direction, [
        f"The file does not say which way {column} is better, so it was taken to be like {climb.metric}. "
        f"If that is wrong, delete the memory and import again with {other}."
    ]


def _named(table: Table, metric: str) -> list[str]:
    exact = [header for header in table.headers if header == metric]
    alike = [header for header in table.headers if columns.name_of(header) == columns.name_of(metric)]
    return exact or [header for header in alike if columns.role_of(header) is columns.Role.MEASURE] or alike


def _choices(table: Table) -> list[str]:
    """Every header, with the measures first."""
    return [
        columns.shown(header)[:60]
        for header in sorted(table.headers, key=lambda header: columns.role_of(header) is not columns.Role.MEASURE)
    ]
