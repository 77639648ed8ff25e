"""Release 0.1.0 allowed user names that differ only in letter case."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from tests.support.site import Site


def test_both_accounts_survive_and_no_third_can_join_them(tmp_path):
    with contextlib.closing(Site(tmp_path)) as site:
        shutil.unpack_archive(Path(__file__).with_name("0.1.0") / "server.zip", site.home / "server")
        with contextlib.closing(sqlite3.connect(site.home / "server" / "autolab.sqlite3")) as database, database:
            rest = "password, is_superuser, first_name, last_name, email, is_staff, is_active, date_joined"
            database.execute(
                f"INSERT INTO climbs_user (username, {rest}) SELECT 'Owner', {rest} FROM climbs_user LIMIT 1"
            )
        assert site.json("server", "user", "token", "Owner")["username"] == "Owner"
        assert "letter case" in site.error("server", "user", "add", "OWNER")
