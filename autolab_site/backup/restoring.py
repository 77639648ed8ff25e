"""Making an installation from a backup. If anything fails, the home and the database are left empty again."""

import contextlib
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.graph import MigrationGraph

from autolab.common.errors import Refused
from autolab.common.home import lock_folder
from autolab.site.backup import manifest, rows
from autolab.site.backup.manifest import Manifest
from autolab.site.installation import UNFINISHED_RESTORE, require_known

_RESTORED_NAMES = (*manifest.FOLDERS, manifest.KEY)
_CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, NotImplementedError)


def restore(source: Path) -> Manifest:
    """The tables get the backup's schema. The next start migrates them, as after any upgrade."""
    home = settings.DATA_DIR
    with lock_folder(home, "server", f"A server is running on {home}. Restore into another AUTOLAB_HOME."):
        _require_empty(home)
        with _opened(source) as archive:
            contents = Manifest.read(archive)
            require_known(contents.schema, MigrationExecutor(connection), "This backup")
            with _staging(home) as stage:
                _unpack(archive, contents, stage)
                _load(archive, contents)
    return contents


def _require_empty(home: Path) -> None:
    if any((home / name).exists() for name in (*_RESTORED_NAMES, UNFINISHED_RESTORE)):
        raise Refused(f"{home} is not empty. Move it away, or restore into another AUTOLAB_HOME.")
    if connection.introspection.table_names():
        raise Refused("The database is not empty. Name a new one in AUTOLAB_DATABASE_URL.")


@contextlib.contextmanager
def _opened(source: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(source) as archive:
            yield archive
    except _CORRUPTION_ERRORS as error:
        raise Refused(f"{source} is damaged, or is not an AutoLab backup. Nothing was restored.") from error


@contextlib.contextmanager
def _staging(home: Path) -> Iterator[Path]:
    """A staging folder for the files.

    If this process is killed, the folder remains and stops a server from starting on half of the data.
    """
    stage = home / UNFINISHED_RESTORE
    stage.mkdir()
    try:
        yield stage
    except BaseException:
        _drop_tables()
        shutil.rmtree(stage)
        raise
    for path in stage.iterdir():
        path.rename(home / path.name)
    stage.rmdir()


def _unpack(archive: ZipFile, contents: Manifest, stage: Path) -> None:
    """Each member's checksum is tested as it is read, and zipfile writes nothing outside the folder."""
    files = [name for name in archive.namelist() if name.partition("/")[0] in manifest.FOLDERS]
    if len(files) != contents.files:
        raise ValueError("files are missing")
    archive.extractall(stage, [manifest.KEY, *files])
    (stage / manifest.KEY).chmod(0o600)


def _load(archive: ZipFile, contents: Manifest) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    newest = [key for key in contents.schema & set(graph.nodes) if not contents.schema & _children(graph, key)]
    executor.migrate(sorted(newest))
    tables = rows.tables_at(contents.schema)
    with transaction.atomic(), connection.cursor() as cursor:  # Foreign keys are checked when it ends.
        for table in tables:
            _load_table(archive, table, contents.rows[table._meta.db_table])
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _children(graph: MigrationGraph, key: tuple[str, str]) -> set[tuple[str, str]]:
    return {child.key for child in graph.node_map[key].children}


def _load_table(archive: ZipFile, table: rows.Table, expected: int) -> None:
    name = table._meta.db_table
    try:
        with archive.open(manifest.rows_member(name)) as member:
            if rows.load(table, member) != expected:
                raise ValueError("rows are missing")
    except (DatabaseError, ValidationError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise Refused(f"The database refuses a row of {name}: {cause}\nNothing was restored.") from error


def _drop_tables() -> None:
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for name in connection.introspection.table_names():
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(name)}{cascade}")
