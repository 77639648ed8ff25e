"""Installing as people do, from a wheel, an sdist and a git URL, and using that as an ordinary user elsewhere."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import requests

from tests.support.programs import ordinary_account
from tests.support.site import GOAL, PROJECT, Folder, Site, write_files
from tests.support.waiting import eventually

CHECKOUT = Path(__file__).resolve().parents[2]
UV = Path(sys.executable).with_name("uv")
OWN_PACKAGES = ("cli", "memory", "research", "common", "scores")

pytestmark = [
    pytest.mark.skipif(not os.environ.get("CI"), reason="it needs the package index. Run `make test-install`"),
    pytest.mark.xdist_group("install"),
]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def place():
    """Pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="autolab-install-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def source(place):
    """A repository with what a commit of this checkout would hold."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split("\0")
    folder = write_files(place / "source", {n: (CHECKOUT / n).read_bytes() for n in names if (CHECKOUT / n).is_file()})
    for link in (name for name in names if (CHECKOUT / name).is_symlink()):
        (folder / link).symlink_to((CHECKOUT / link).readlink())
    for command in (["init"], ["add", "."], ["-c", "user.name=T", "-c", "user.email=t@localhost", "commit", "-m", "T"]):
        run("git", *command, cwd=folder)
    return folder


def python_for_anyone():
    """Root's own Python is often inside root's home."""
    for python in (Path(sys.executable).resolve(), Path("/usr/bin/python3")):
        if python.exists() and (not ordinary_account() or all(above.stat().st_mode & 1 for above in python.parents)):
            return python
    pytest.fail("no Python here can be run by an ordinary user")


def installed(venv, requirement):
    run(UV, "venv", "--python", python_for_anyone(), venv)
    run(UV, "pip", "install", "--python", venv, "--constraints", CHECKOUT / "constraints.txt", requirement)
    return venv


@pytest.fixture(scope="module")
def server_install(place, source):
    run(UV, "build", "--wheel", "--out-dir", place / "dist", source)
    (wheel,) = (place / "dist").glob("*.whl")
    return installed(place / "server", f"{wheel}[server]")


@pytest.fixture(scope="module")
def base_install(place, source):
    return installed(place / "base", f"autolab-climbs @ git+{source.as_uri()}")


@pytest.fixture(scope="module")
def sdist_install(place, source):
    run(UV, "build", "--sdist", "--out-dir", place / "dist", source)
    (sdist,) = (place / "dist").glob("*.tar.gz")
    return installed(place / "sdist", sdist)


def machine_with(venv, folder):
    """The user cannot write to the install, so bytecode is kept beside it."""
    folder.mkdir(mode=0o777)
    folder.chmod(0o777)
    site = Site(folder, HOME=str(folder), PATH=f"{venv}/bin:/usr/bin:/bin", PYTHONPYCACHEPREFIX=str(folder / "pyc"))
    site.command, site.account = [str(venv / "bin" / "autolab")], ordinary_account()
    return site


def files_in(package):
    paths = (Path(folder, name) for folder, _, names in os.walk(package, followlinks=True) for name in names)
    return {path.relative_to(package) for path in paths if "__pycache__" not in path.parts}


def test_each_way_installs_every_file_and_only_one_package(source, server_install, base_install, sdist_install):
    every_file = files_in(source / "src" / "autolab")
    assert Path("node_agent", "watcher.bash") in every_file
    for venv in (server_install, base_install, sdist_install):
        (package,) = venv.glob("lib/*/site-packages/autolab")
        assert files_in(package) == every_file
        (record,) = package.parent.glob("autolab_climbs-*/RECORD")
        assert {line.partition("/")[0] for line in record.read_text().splitlines()} == {
            "..",
            "autolab",
            record.parent.name,
        }


def test_the_base_install_has_no_django_and_says_how_to_get_the_server(place, base_install):
    assert not [*base_install.glob("lib/*/site-packages/[dD]jango*"), *base_install.glob("lib/*/site-packages/celery*")]
    bare = machine_with(base_install, place / "bare")
    assert "serve" in bare("--help")
    assert "[server]" in bare.error("server")
    assert "[server]" in bare.error("demo")
    assert "[mcp]" in bare.error("mcp")


def test_the_demo_runs_and_a_base_install_then_serves_a_project_with_packages_named_like_ours(
    place, server_install, base_install
):
    server, node = machine_with(server_install, place / "lab"), machine_with(base_install, place / "gpu-box")
    write_files(
        server.folder, {f"{name}/__init__.py": "raise SystemExit('shadowed')" for name in (*OWN_PACKAGES, "autolab")}
    )
    try:
        demo = server.spawn("demo", "--experiments", "1", "--port", str(server.port))
        for stage in ("Climbing", "Baseline", "still running"):
            eventually(lambda: stage in demo.log() or demo.poll() is not None, stage)  # noqa: B023
        assert demo.poll() is None, demo.log()
        (climb,) = server.json("projects")
        status = server.json("status", "--project", climb["project"])
        assert (status["status"], 0 < status["best"] <= status["baseline"] < 1) == ("completed", True)
        page = requests.get(next(word for word in demo.log().split() if "/sign-in/" in word))
        assert (page.ok, "val_loss" in page.text) == (True, True)
        assert requests.get(f"{server.url}/static/autolab.css").ok

        node("login", "--url", server.url, "--token", server.api.token)
        assert _climb_a_project_with_its_own_packages(node) == "merged"
    finally:
        node.close()
        server.close()
    assert server.leftovers() == node.leftovers() == []


def _climb_a_project_with_its_own_packages(node):
    own = {f"{name}/__init__.py": "IS_MINE = True\n" for name in OWN_PACKAGES}
    checks = "".join(f"from {name} import IS_MINE\n" for name in OWN_PACKAGES)
    folder = Folder(node, node.folder / "project").write(PROJECT | own | {"train.py": checks + PROJECT["train.py"]})
    folder.path.chmod(0o777)
    folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *GOAL, "--run", "python train.py")
    folder.serve()
    return folder.write({"config.py": "RATE = 3.0\n"}).json("submit", "--wait")["status"]
