"""Making the data folder ready for use: its key and its tables."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from autolab.common.errors import Refused
from autolab.common.home import server_home, write_private

UNFINISHED_RESTORE = "restoring"


def prepare() -> None:
    """Set Django up on a ready database. Safe at every start, and from several processes at once."""
    with exclusively(), using_database():
        if (server_home() / UNFINISHED_RESTORE).exists():
            raise Refused(f"A restore was cut short. Empty {server_home()} and the database, and restore again.")
        executor = MigrationExecutor(connection)
        _make_key(is_new=not executor.loader.applied_migrations)
        require_known(set(executor.loader.applied_migrations), executor, "The database")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        for folder in ("messages", "control"):
            (server_home() / "broker" / folder).mkdir(parents=True, exist_ok=True)


@contextmanager
def exclusively() -> Iterator[None]:
    server_home().mkdir(parents=True, exist_ok=True, mode=0o700)
    with (server_home() / "prepare.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def using_database() -> Iterator[None]:
    """Set Django up, and leave the tables as they are."""
    django.setup()
    connection.settings_dict["OPTIONS"].pop("pool", None)  # The pool would report every failure as a timeout.
    try:
        yield
    except (DatabaseError, ImproperlyConfigured) as error:
        cause = str(error).strip().partition("\n")[0]
        advice = "Check the disk." if connection.vendor == "sqlite" else "Check AUTOLAB_DATABASE_URL."
        raise Refused(f"The database cannot be used: {cause}\n{advice}") from error


def _make_key(*, is_new: bool) -> None:
    if settings.SECRET_KEY_FILE.exists():
        return
    if not is_new:
        raise Refused(
            f"The database is in use, but its key is not in {server_home()}.\n"
            "Every part of a server needs the same AUTOLAB_HOME, on shared storage if they are on several machines."
        )
    write_private(settings.SECRET_KEY_FILE, settings.SECRET_KEY)


def require_known(migrations: set[tuple[str, str]], executor: MigrationExecutor, whose: str) -> None:
    squashed = {key for migration in executor.loader.replacements.values() for key in migration.replaces}
    if migrations - set(executor.loader.disk_migrations) - squashed:
        raise Refused(f"{whose} was made by a newer AutoLab than this one. Upgrade first.")
