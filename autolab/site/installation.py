"""Making the data folder ready for use: its key and its tables."""

import fcntl
import os
import secrets

import django
from django.core.management import call_command
from django.db import DatabaseError

from autolab.common.errors import Refused
from autolab.common.home import server_home, write_private


def prepare() -> None:
    """Set Django up on a ready database. Safe at every start, and from several processes at once."""
    server_home().mkdir(parents=True, exist_ok=True, mode=0o700)
    for folder in ("messages", "control"):
        (server_home() / "broker" / folder).mkdir(parents=True, exist_ok=True)
    with (server_home() / "prepare.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (server_home() / "secret_key").exists():
            write_private(server_home() / "secret_key", secrets.token_urlsafe(50))
        os.environ["DJANGO_SETTINGS_MODULE"] = "autolab.site.settings"
        try:
            django.setup()
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        except (DatabaseError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise Refused(f"The database cannot be used: {cause}\nCheck AUTOLAB_DATABASE_URL.") from error
