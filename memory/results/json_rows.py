"""The table in JSON lines or a JSON list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.memory.results.nested import flattened
from autolab.memory.results.table import Row, Table, check_size, tidy

_DIRECTIONS = {
    "low": Direction.MINIMIZE,
    "min": Direction.MINIMIZE,
    "hig": Direction.MAXIMIZE,
    "max": Direction.MAXIMIZE,
}


def from_json(text: str) -> Table:
    """A row of the type `config` names the metric of the rows after it."""
    rows: list[Row] = []
    directions: dict[str, Direction | None] = {}
    metric = "metric"
    for place, record in _records(text):
        if record.get("type") == "config":
            metric = tidy(str(record.get("metricName") or metric))
            directions[metric] = _DIRECTIONS.get(str(record.get("bestDirection"))[:3].lower())
        elif record.get("type") != "hook" and (cells := dict(flattened(record))):
            cells = {metric if name == "metric" else name: cell for name, cell in cells.items()}
            rows.append(Row(place, cells, int(place.rpartition(" ")[2])))
            check_size(len(rows), len(cells))
    return Table(list(dict.fromkeys(name for row in rows for name in row.cells)), rows, directions=directions)


def _records(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    decoder, at, line, gap = json.JSONDecoder(parse_float=str, parse_int=str), 0, 1, re.compile(r"[\s,\ufeff]*")
    while (start := gap.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise Refused(f"Line {getattr(error, 'lineno', line)} is not valid JSON. Fix or remove it.") from error
        for index, record in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"Item {index}" if isinstance(value, list) else f"Line {line}"
            if not isinstance(record, dict):
                raise Refused(f"{place} is not a JSON object, as each attempt must be.")
            yield place, record
        line += text.count("\n", start, at)
