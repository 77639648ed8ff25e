"""Cells that hold a dictionary, as JSON or as Python prints one. NNI and W&B's API export their metrics so."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from autolab.memory.results import columns
from autolab.memory.results.table import Row, Table, check_size, tidy

MAX_NESTING = 3
MAX_CELL_CHARACTERS = 200_000


def flattened(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.", depth + 1) if depth < MAX_NESTING else ()
        elif value not in (None, "", []):
            yield tidy(f"{prefix}{name}"), tidy(", ".join(map(str, value)) if isinstance(value, list) else str(value))


def with_dictionaries_spread(table: Table) -> Table:
    """Give each key a column. A table whose only dictionaries are settings stays as it is."""
    holders = {header for row in table.rows for header, cell in row.cells.items() if _looks_like_dictionary(cell)}
    holders = {header for header in holders if columns.role_of(header) is not columns.Role.DESCRIPTION}
    if all(columns.is_declared_setting(f"{header}.key") for header in holders):
        return table
    spread: dict[str, dict[str, None]] = {header: {} for header in table.headers}
    rows = []
    for row in table.rows:
        found = {header: dict(_cells_of(header, row, holders)) for header in row.cells}
        for header, inner in found.items():
            spread[header] |= dict.fromkeys(inner)
        rows.append(replace(row, cells={name: cell for inner in found.values() for name, cell in inner.items()}))
        check_size(len(rows), len(rows[-1].cells))
    headers = [name for header in table.headers for name in (spread[header] if header in holders else [header])]
    return replace(table, headers=list(dict.fromkeys(headers)), rows=rows)


def _cells_of(header: str, row: Row, holders: set[str]) -> Iterator[tuple[str, str]]:
    cell = row.cells[header]
    if header not in holders:
        yield header, cell
        return
    is_score = columns.name_of(header) in columns.SCORES
    record = _dictionary_in(cell) if _looks_like_dictionary(cell) else None
    if record is None:
        yield f"metrics.{columns.NNI_SCORE}" if header == "value" else header, cell
    else:
        kept = {key: value for key, value in record.items() if not _is_bookkeeping(key, value)}
        yield from flattened(kept, "metrics." if is_score else f"{header}.")


def _is_bookkeeping(key: str, value: object) -> bool:
    """W&B starts its own keys with an underscore, and gives its images and histograms a `_type`."""
    return (key.startswith("_") and key != "_runtime") or (isinstance(value, dict) and "_type" in value)


def _looks_like_dictionary(cell: str) -> bool:
    return bool(re.match(r"""\s*"?\{\s*(?:\\?["']|\})""", cell))


def _dictionary_in(cell: str) -> dict[str, Any] | None:
    try:
        found = _parsed(cell[:MAX_CELL_CHARACTERS])
        found = _parsed(found) if isinstance(found, str) else found  # NNI may encode a result twice.
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return found if isinstance(found, dict) else None


def _parsed(text: str) -> object:
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            return _literal(ast.parse(text, mode="eval").body)


def _literal(node: ast.expr) -> object:
    """Unlike `ast.literal_eval`, this takes `nan` and `np.float64(0.5)`. Nothing is evaluated."""
    match node:
        case ast.Dict(keys, values):
            return {str(_literal(key)): _literal(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.Constant(value):
            return None if value is None else str(value)
        case ast.Call(args=[ast.Constant() | ast.UnaryOp() | ast.Name() as only]):
            return _literal(only)
    return ast.unparse(node)
