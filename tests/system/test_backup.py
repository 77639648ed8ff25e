"""Backing up a live server, and restoring it on either database."""

import json
import shutil
import zipfile

import pytest

from tests.support.audit import faults_in_history, jobs_of, log_of
from tests.support.site import GOAL, PROJECT, Folder, Site

pytestmark = pytest.mark.xdist_group("backup")
PASSING = {"broker", "uploads", "url"}
LEAVES_AN_ARTIFACT = (
    "import os\nopen(os.environ['AUTOLAB_OUTPUT_DIR'] + '/plot.txt', 'w').write('a plot')\nRATE = 2.0\n"
)
NEEDS_THE_SECRET = "import os\nWIDTH = len(os.environ['HF_TOKEN'])\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A climb that is in the middle of its work when the backup is taken."""
    site = Site(tmp_path_factory.mktemp("original"), AUTOLAB_LEASE_S="6").start()
    folder = Folder(site, site.folder / "project").write(PROJECT)
    try:
        folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *GOAL)
        site.api.json("PUT", "keys/openai/", json={"key": "sk-secret"})
        site.api.json("PUT", f"climbs/{folder.project}/secrets/HF_TOKEN/", json={"value": "hunter22"})
        folder.post("memories/", text="Mind the \\ and the \u2028.")
        site.api.post("facts/", text="Trains on one GPU.", category="environments")
        folder.serve()
        merged = folder.write({"config.py": LEAVES_AN_ARTIFACT}).json("submit", "-m", "Été 🌞", "--wait")
        folder.log = log_of(folder, merged["runs"][0])
        folder.write({"config.py": "RATE = 3.0\n"})("submit")
        folder.backup = site.folder / "lab.backup"
        folder.made = site.json("server", "backup", folder.backup)
        assert "server is running" in site.error("server", "restore", folder.backup)
    finally:
        site.close()
    return folder


def rows_in(backup):
    with zipfile.ZipFile(backup) as archive:
        tables = {name: archive.read(name).splitlines() for name in archive.namelist() if name.startswith("rows/")}
    return {name: sorted(json.dumps(json.loads(row), sort_keys=True) for row in rows) for name, rows in tables.items()}


def altered(backup, target, name, change):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


def test_a_backup_is_private_and_says_what_it_holds(original):
    assert original.backup.stat().st_mode & 0o777 == 0o600
    assert {"users": 1, "climbs": 1, "jobs": 3}.items() <= original.made.items()


def test_a_backup_leaves_out_no_table_and_only_passing_files(original):
    tables = original.site.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    assert set(rows_in(original.backup)) == {f"rows/{name}.jsonl" for (name,) in tables if name != "django_migrations"}
    with zipfile.ZipFile(original.backup) as archive:
        kept = {name.partition("/")[0] for name in archive.namelist()}
    left_out = {path.name for path in (original.site.home / "server").iterdir()} - kept
    assert {name for name in left_out if not name.endswith(".lock") and "sqlite3" not in name} == PASSING


@pytest.mark.slow
def test_an_installation_moves_from_sqlite_to_postgresql_and_goes_on(original, tmp_path, postgres):
    site = Site(tmp_path, AUTOLAB_DATABASE_URL=postgres.new_database(), AUTOLAB_LEASE_S="6")
    site("server", "restore", original.backup)
    site("server", "backup", tmp_path / "again")
    assert rows_in(tmp_path / "again") == rows_in(original.backup)
    elsewhere = {"AUTOLAB_HOME": str(tmp_path / "other")}
    assert "database is not empty" in site.error("server", "restore", original.backup, **elsewhere)

    shutil.copytree(original.site.folder / "config", tmp_path / "config")
    try:
        site.start()("clone", original.project, "copy")
        folder = Folder(site, tmp_path / "copy")
        assert log_of(folder, jobs_of(folder)[1]["runs"][0]) == original.log
        artifact = folder.get(f"jobs/{jobs_of(folder)[1]['id']}/artifacts/")[0]
        assert site.api.request("GET", f"climbs/{folder.project}/artifacts/{artifact['id']}/").text == "a plot"
        folder.serve()
        folder.job_when(jobs_of(folder)[2], lambda job: job["ended_at"])
        assert folder.write({"model/layers.py": NEEDS_THE_SECRET}).json("submit", "--wait")["status"] == "merged"
        assert [job["status"] for job in jobs_of(folder)] == ["merged"] * 4
        assert faults_in_history(folder) == []
    finally:
        site.close()


@pytest.mark.slow
def test_a_damaged_backup_leaves_the_home_empty_for_a_good_one(original, own_site, tmp_path):
    whole = original.backup.read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    orphans = altered(original.backup, tmp_path / "orphans", "rows/climbs_run.jsonl", lambda rows: rows[:-9])
    for damaged in (tmp_path / "cut", orphans):
        assert "Nothing was restored" in own_site.error("server", "restore", damaged)
    newer = altered(original.backup, tmp_path / "new", "manifest.json", lambda text: text.replace(b"0001_", b"0099_"))
    assert "newer AutoLab" in own_site.error("server", "restore", newer)

    assert "Restored 1 user, 1 climb and 3 jobs" in own_site("server", "restore", original.backup)
    assert "is not empty" in own_site.error("server", "restore", original.backup)


@pytest.mark.slow
def test_a_backup_of_an_older_schema_is_loaded_as_it_was_and_then_migrated(original, own_site, tmp_path):
    """Here the older schema is one from before the sessions app had a table."""

    def without_sessions(text):
        manifest = json.loads(text)
        return json.dumps(manifest | {"migrations": [key for key in manifest["migrations"] if key[0] != "sessions"]})

    own_site("server", "restore", altered(original.backup, tmp_path / "old", "manifest.json", without_sessions))
    has_sessions = "SELECT COUNT(*) FROM sqlite_master WHERE name = 'django_session'"
    assert own_site.query(has_sessions) == [(0,)]
    own_site("server", "user", "add", "newcomer")
    assert (own_site.query(has_sessions), own_site.query("SELECT COUNT(*) FROM climbs_job")) == ([(1,)], [(3,)])


def test_a_backup_replaces_no_other_file_and_needs_a_server(original, own_site):
    (notes := own_site.folder / "notes.txt").write_text("mine")
    assert "is not a backup" in original.site.error("server", "backup", notes)
    assert notes.read_text() == "mine"
    assert "No server has run" in own_site.error("server", "backup", "lab.backup")
