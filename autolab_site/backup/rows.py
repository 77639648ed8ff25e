"""Dumping and loading a table as JSON lines, in one format for SQLite and PostgreSQL."""

import base64
import itertools
import json
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import IO, Any

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader
from django.utils.duration import duration_iso_string

Table = type[models.Model]
BATCH = 200


def tables_at(schema: Collection[tuple[str, str]]) -> list[Table]:
    """The tables as they were after the migrations that `schema` lists. Today's models may differ."""
    loader = MigrationLoader(connection)
    state = loader.project_state([key for key in sorted(schema) if key in loader.graph.nodes])
    every = state.apps.get_models(include_auto_created=True)
    every = [model for model in every if model._meta.app_label not in loader.unmigrated_apps]  # They have no tables.
    return [model for model in every if model._meta.managed and not model._meta.proxy]


def dump(table: Table, file: IO[bytes]) -> int:
    """The first line names the columns. Returns how many rows follow it."""
    columns = [field.attname for field in table._meta.local_concrete_fields]
    file.write(_line(columns))
    count = 0
    for row in table._base_manager.order_by().values_list(*columns).iterator(BATCH):
        file.write(_line(row))
        count += 1
    return count


def _line(values: Iterable[object]) -> bytes:
    return json.dumps(values, default=_as_text).encode() + b"\n"


def _as_text(value: object) -> str:
    """Serialize a value in the form that its field's `to_python` reads, with nothing rounded."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return duration_iso_string(value) if isinstance(value, timedelta) else str(value)


def load(table: Table, file: IO[bytes]) -> int:
    """Insert the rows with plain SQL, so that no default or `auto_now` replaces a value."""
    by_name = {field.attname: field for field in table._meta.local_concrete_fields}
    fields = [by_name[name] for name in json.loads(file.readline())]
    name, *columns = map(connection.ops.quote_name, [table._meta.db_table, *(str(field.column) for field in fields)])
    insert = f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(fields))})"
    count = 0
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {name}")  # A migration may have put rows there, which the backup has too.
        while lines := list(itertools.islice(file, BATCH)):
            cursor.executemany(insert, [list(map(_stored, fields, json.loads(line))) for line in lines])
            count += len(lines)
    return count


def _stored(field: "models.Field[Any, Any]", value: object) -> Any:
    if value is None and not field.null and isinstance(field, models.JSONField):
        return field.get_db_prep_value(None, connection)  # JSON's own null.
    return field.get_db_prep_save(field.to_python(value), connection)
