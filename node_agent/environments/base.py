"""The Python environment that `serve` was started in: the one whose `python` is first on its PATH."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from autolab.common.keys import KEPT_FROM_RUNS

_PROBE = """
import json, os, site, sys, sysconfig, venv
assert sys.version_info >= (3, 8)
user = [site.USER_SITE] if site.ENABLE_USER_SITE else []
sites = user + [folder for folder in sys.path if folder in site.getsitepackages()]
scripts = [os.path.join(site.USER_BASE, "bin")] * len(user) + [sysconfig.get_path("scripts")]
print(json.dumps([sys.executable, os.path.realpath(sys.prefix), sys.version, sites, scripts]))
"""


@dataclass(frozen=True)
class Base:
    executable: str
    prefix: Path
    version: str
    """All of `sys.version`."""
    sites: tuple[Path, ...]
    """The folders that hold its packages, in the order in which Python looks."""
    script_folders: tuple[Path, ...]

    @property
    def is_conda(self) -> bool:
        return (self.prefix / "conda-meta").is_dir()

    @property
    def is_self_contained(self) -> bool:
        """Whether everything under the prefix belongs to this Python: true of a venv or conda, and not of /usr."""
        return self.is_conda or (self.prefix / "pyvenv.cfg").exists()


def python_on_path() -> str | None:
    return shutil.which("python") or shutil.which("python3")


@cache
def describe(program: str, pinned_version: str = "") -> Base | None:
    """None unless it is Python 3.8 or later. `pinned_version` is the project's .python-version, for pyenv."""
    env = {name: value for name, value in os.environ.items() if name not in {*KEPT_FROM_RUNS, "PYTHONPATH"}}
    if pinned_version:
        env.setdefault("PYENV_VERSION", ":".join(pinned_version.split()))
    done = subprocess.run([program, "-c", _PROBE], env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        return None
    executable, prefix, version, sites, scripts = json.loads(done.stdout.splitlines()[-1])
    script_folders = tuple(dict.fromkeys(map(Path, [*scripts, Path(executable).parent])))
    return Base(executable, Path(prefix), version, tuple(map(Path, sites)), script_folders)
