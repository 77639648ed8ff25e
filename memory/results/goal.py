"""Which column holds the score, and which way is better."""

from dataclasses import dataclass

from autolab.common.direction import Direction
from autolab.memory.results import columns
from autolab.memory.results.corrections import Doubt, Unclear
from autolab.memory.results.table import Table

MAX_NAMES_LISTED = 12


@dataclass(frozen=True)
class Goal:
    metric: str
    direction: Direction


def score_column(table: Table, asked: str, climb: Goal) -> str:
    """What the person asks for comes first, then what the file says, then the climb's own metric."""
    if asked:
        found = named(table, asked)
        problem = f"{'More than one' if found else 'No'} column is named {asked}."
    else:
        declared = [metric for metric in table.directions if metric in table.headers]
        found = declared or named(table, climb.metric) or columns.likeliest_metrics(table.headers)
        problem = "It is not clear which column is the score."
    if len(found) != 1:
        listed = ", ".join((found or _choices(table))[:MAX_NAMES_LISTED])
        raise Unclear(problem, "metric", f"Give --metric one of: {listed}.")
    return found[0]


def direction_for(table: Table, column: str, asked: Direction | None, climb: Goal) -> tuple[Direction, list[str]]:
    """Whether the column is minimized or maximized, with a warning if that had to be assumed."""
    of_climb = climb.direction if column in named(table, climb.metric) else None
    if known := asked or table.directions.get(column) or of_climb or columns.direction_of(column):
        return known, []
    unsaid = f"The file does not say which way {columns.shown(column)} is better"
    if not columns.is_unnamed_score(column):
        raise Unclear(f"{unsaid}.", "direction", "Add --minimize or --maximize.")
    other = "--maximize" if climb.direction is Direction.MINIMIZE else "--minimize"
    cause = f"{unsaid}, so it was taken to be like {climb.metric}."
    return climb.direction, [Doubt(cause, "direction", f"If that is wrong, give {other}.")]


def named(table: Table, metric: str) -> list[str]:
    exact = [header for header in table.headers if header == metric]
    alike = [header for header in table.headers if columns.name_of(header) == columns.name_of(metric)]
    measures = [header for header in alike if columns.role_of(header) is columns.Role.MEASURE]
    inner = [header for header in table.headers if header.endswith(f".{metric}")]
    return exact or measures or alike or inner


def _choices(table: Table) -> list[str]:
    """Every header, with the measures first."""
    return [
        columns.shown(header)[:60]
        for header in sorted(table.headers, key=lambda header: columns.role_of(header) is not columns.Role.MEASURE)
    ]
