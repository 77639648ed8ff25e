"""Reading the metrics file that a run leaves in its output folder."""

import json
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from autolab.common.errors import Refused
from autolab.common.text import plain
from autolab.scores.ledger import Ledger
from autolab.scores.measurement import Scoring
from autolab.scores.names import Fit, fits_of, key_of
from autolab.scores.numbers import is_number
from autolab.scores.pairs import Field, Role
from autolab.scores.watches import ConditionWatch, Watch

FILE_NAMES = ("metrics.json", "metrics.jsonl", "eval_results.json", "all_results.json", "results.json")
MAX_FILE_BYTES = 4 * 1024**2
MAX_VALUES = 200_000
_MAX_DEPTH = 12
_MAX_TEXT_CHARS = 100
_SPACE = re.compile(r"\s*")
_Keys = tuple[str, ...]


class _Entry(NamedTuple):
    position: int
    """The value's index in the innermost list around it, or -1."""
    printed: str


def read_metrics_files(output_dir: Path, scoring: Scoring) -> list[Ledger]:
    """What each file holds, the most trusted first. Refuses if metrics.json is there and cannot be read."""
    ledgers = []
    for name in FILE_NAMES:
        try:
            if os.path.lexists(output_dir / name):
                ledgers.append(_ledger(name, _columns(output_dir, name), scoring))
        except Refused:
            if name == FILE_NAMES[0]:
                raise
    return ledgers


def _columns(output_dir: Path, name: str) -> dict[_Keys, list[_Entry]]:
    try:
        documents = list(_documents(_read(output_dir, name)))
    except OSError as error:
        raise Refused(f"{name} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise Refused(f"{name} is not valid JSON: {error}.") from None
    columns = defaultdict(list)
    for count, (keys, entry) in enumerate(_flatten(documents[0] if len(documents) == 1 else documents, (), -1)):
        if count == MAX_VALUES:
            raise Refused(f"{name} holds over {MAX_VALUES:,} values. Keep only metrics in it.")
        columns[keys].append(entry)
    return columns


def _read(output_dir: Path, name: str) -> str:
    path = Path(os.path.realpath(output_dir / name))
    if not path.is_relative_to(os.path.realpath(output_dir)):
        raise Refused(f"{name} is a link that leads out of the output folder. Write the file there.")
    if not stat.S_ISREG(path.stat().st_mode):
        raise Refused(f"{name} is not an ordinary file.")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1) or b""
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"{name} is over {MAX_FILE_BYTES // 1024**2} MB. Keep only metrics in it.")
    return data.decode(json.detect_encoding(data), "replace")


def _documents(text: str) -> Iterator[object]:
    """One JSON value, or one after another. Numbers stay as they were written."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    text, end = text.strip(), 0
    while True:
        document, end = decoder.raw_decode(text, end)
        yield document
        if end == len(text):
            return
        end = space.end() if (space := _SPACE.match(text, end)) else end


def _flatten(value: object, keys: _Keys, position: int, depth: int = 0) -> Iterator[tuple[_Keys, _Entry]]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, item in _named(value).items():
            yield from _flatten(item, (*keys, plain(key[:_MAX_TEXT_CHARS])), position, depth + 1)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            if not isinstance(item, list):  # Pairs or a matrix: nothing says which number is the value.
                yield from _flatten(item, keys, index, depth + 1)
    elif keys:
        printed = plain(value[:_MAX_TEXT_CHARS]).strip() if isinstance(value, str) else json.dumps(value)
        yield keys, _Entry(position, printed.removesuffix("%") or '""')


def _named(record: dict[str, object]) -> dict[str, object]:
    """`{"name": "loss", "value": 0.3}` is `{"loss": 0.3}`."""
    name = record.get("name", record.get("metric"))
    return {name: record["value"]} if isinstance(name, str) and "value" in record else record


def _ledger(file_name: str, columns: dict[_Keys, list[_Entry]], scoring: Scoring) -> Ledger:
    ledger = Ledger(scoring)
    fits = {keys: _fits(keys) for keys in columns}
    watches = [watch for watch in ledger.watches if not (scoring.regex and watch.key == ledger.score.key)]
    chosen = {watch: keys for watch in watches if (keys := _choose(file_name, watch, fits))}
    for keys, entries in columns.items():
        if keys not in chosen.values():
            _record_curve(ledger, ".".join(keys), entries)
    values = [(entry, watch) for watch, keys in chosen.items() for entry in columns[keys]]
    for entry, watch in _in_record_order(values):
        line = f"{file_name}: {'.'.join(chosen[watch])} = {entry.printed}"
        watch.see(Fit.EXACT, line, len(line) - len(entry.printed), len(line), None)
        ledger.record(line, ())
    return ledger


def _in_record_order(values: list[tuple[_Entry, Watch]]) -> list[tuple[_Entry, Watch]]:
    """Sort values record by record, with each record's conditions before its score. Each name keeps its own order."""
    passes: dict[Watch, tuple[int, int]] = {}
    ordered = []
    for entry, watch in values:
        pass_number, position = passes.get(watch, (0, -1))
        passes[watch] = pass_number + (entry.position < position), entry.position
        ordered.append(((passes[watch], not isinstance(watch, ConditionWatch)), entry, watch))
    return [(entry, watch) for _, entry, watch in sorted(ordered, key=lambda item: item[0])]


def _fits(keys: _Keys) -> dict[str, Fit]:
    if len(keys) > 1 and keys[-1] in ("value", "mean"):
        return fits_of(" ".join(keys[:-1])) | fits_of(" ".join(keys))
    return fits_of(" ".join(keys))


def _choose(file_name: str, watch: Watch, fits: dict[_Keys, dict[str, Fit]]) -> _Keys | None:
    """The key path that matches a name best and, among equals, is least nested."""
    ranks = {keys: (fit[watch.key], -len(keys)) for keys, fit in fits.items() if watch.key in fit}
    top = max(ranks.values(), default=None)
    best = [keys for keys, rank in ranks.items() if rank == top]
    if len(best) > 1 and (watch.name,) not in best:
        first, second = (".".join(keys) for keys in best[:2])
        raise Refused(f"{file_name} has both {first} and {second}. Give the full name of the one you mean.")
    return (watch.name,) if len(best) > 1 else next(iter(best), None)


def _record_curve(ledger: Ledger, name: str, entries: list[_Entry]) -> None:
    if key_of(name) not in {watch.key for watch in ledger.watches}:
        for entry in entries:
            if is_number(entry.printed):
                ledger.record(entry.printed, [Field(name, 0, len(entry.printed), Role.APART)])
