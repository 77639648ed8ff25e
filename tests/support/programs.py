"""Programs that some tests need, and that a developer's machine may lack."""

import os
import pwd
import shutil
from pathlib import Path

import pytest


def find(program):
    """Debian keeps servers off an ordinary user's PATH."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(program, path=os.pathsep.join(map(str, [os.environ["PATH"], "/usr/sbin", *postgres])))


def needs(program):
    """The program's path. Without it the test is skipped, except in CI, where that would hide a gap."""
    path = find(program)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{program} is not installed. `.ci/run` names its package.")
    return path


def trackers_environment():
    """The Python environment with the real TensorBoard, W&B, MLflow and trackio."""
    folder = Path(__file__).parents[2] / ".venv" / "trackers"
    if not folder.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run `make .venv/trackers` first.")
    return folder.resolve()


def ordinary_account():
    """The options that make a subprocess run as someone other than root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
