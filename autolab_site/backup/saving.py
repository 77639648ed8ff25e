"""Taking a backup while the server runs."""

import contextlib
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from autolab import __version__
from autolab.climbs.git.bundles import QUARANTINE
from autolab.common.errors import Refused
from autolab.site.backup import manifest, rows
from autolab.site.backup.manifest import Manifest
from autolab.site.installation import require_known

TRIES = 3


def save(target: Path) -> Manifest:
    """Write a backup. An earlier one of that name is replaced only once the new one is complete."""
    _check_target(target)
    for _ in range(TRIES):
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            if written := _write(draft):
                draft.replace(target)
                return written
    raise Refused("Climbs kept being deleted while the backup was taken. Try again.")


def _check_target(target: Path) -> None:
    if not target.parent.is_dir() or target.is_dir():
        raise Refused(f"{target} cannot be written. Name a file in a folder that exists.")
    if any(target.resolve().is_relative_to((settings.DATA_DIR / name).resolve()) for name in manifest.FOLDERS):
        raise Refused(f"{target} is among the files that are backed up. Name a file somewhere else.")
    if target.exists() and not (target.is_file() and (target.stat().st_size == 0 or _is_backup(target))):
        raise Refused(f"{target} exists, and is not a backup. Name another file.")


def _is_backup(path: Path) -> bool:
    with contextlib.suppress(zipfile.BadZipFile), ZipFile(path) as archive:
        return {manifest.NAME, manifest.KEY} <= set(archive.namelist())
    return False


def _write(draft: Path) -> Manifest | None:
    """Write the backup, or return None if a climb was deleted meanwhile.

    Rows are copied before files. That is consistent, because a file is written before the row that names it, and a
    finished run's files are deleted only with its climb.
    """
    with draft.open("wb") as file:
        with ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            with _snapshot():
                taken_at, schema = timezone.now(), _schema()
                counts = {table._meta.db_table: _write_rows(archive, table) for table in rows.tables_at(schema)}
                climbs = _climb_ids()
            archive.write(settings.SECRET_KEY_FILE, manifest.KEY)
            files = sum(_write_file(archive, path) for name in manifest.FOLDERS for path in _files_in(name))
            written = Manifest(__version__, taken_at.isoformat(), [list(key) for key in sorted(schema)], counts, files)
            written.write(archive)
        file.flush()
        os.fsync(file)
    return written if climbs <= _climb_ids() else None


@contextlib.contextmanager
def _snapshot() -> Iterator[None]:
    """A consistent snapshot of the database, which blocks no writer."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield


def _schema() -> set[tuple[str, str]]:
    executor = MigrationExecutor(connection)
    if not (applied := set(executor.loader.applied_migrations)):
        raise Refused("The database is empty. Set AUTOLAB_DATABASE_URL as it is set for the server.")
    require_known(applied, executor, "The database")
    return applied


def _climb_ids() -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT id FROM climbs_climb")
        return {climb_id for (climb_id,) in cursor.fetchall()}


def _write_rows(archive: ZipFile, table: rows.Table) -> int:
    with archive.open(manifest.rows_member(table._meta.db_table), "w", force_zip64=True) as member:
        return rows.dump(table, member)


def _files_in(name: str) -> Iterator[Path]:
    """Git refs are copied before objects, so that no copied ref points to an object that the backup lacks."""
    is_git = name == "repositories"
    for folder, subfolders, files in os.walk(settings.DATA_DIR / name, onerror=_raise_unless_gone):
        subfolders[:] = sorted(set(subfolders) - {QUARANTINE} if is_git else subfolders, key="objects".__eq__)
        yield from (Path(folder, file) for file in files if not (is_git and file.startswith("tmp_")))


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _write_file(archive: ZipFile, path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        archive.write(path, path.relative_to(settings.DATA_DIR))
        return True
    return False
