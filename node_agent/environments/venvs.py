"""Making a virtual environment that sees the packages and commands of the environments below it."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autolab.common.errors import Refused
from autolab.node_agent.environments import packages
from autolab.node_agent.environments.base import Base

PATH_FILE = "zz_autolab.pth"
"""Python reads .pth files in alphabetical order. This one is last, so this environment's own packages come first."""
_MAX_SHEBANG_BYTES = 127
_MAX_SCRIPT_BYTES = 256 * 1024
# The second form is what installers write where the interpreter's path is long or has a space in it.
_SHEBANG = re.compile(rb"#!(/\S+)[^\n]*\n(?!''')|#!/bin/sh\n'''exec' (.+?) \"\$0\" \"\$@\"\n' ?'''[^\n]*\n")
_NOT_MIRRORED = {"conda", "doc", "info", "locale", "man", "terminfo", "zoneinfo"}


@dataclass(frozen=True)
class Venv:
    path: Path

    @property
    def bin(self) -> Path:
        return self.path / "bin"

    @property
    def python(self) -> Path:
        return self.bin / "python"

    @property
    def sites(self) -> list[Path]:
        """The environment's one site-packages folder, or an empty list until it exists."""
        return list(self.path.glob("lib/*/site-packages"))[:1]

    def create(self, base: Base, below: Sequence["Venv"], hook: Path) -> None:
        """Create the environment, deleting whatever was at its path."""
        shutil.rmtree(self.path, ignore_errors=True)
        done = subprocess.run([base.executable, "-I", "-m", "venv", "--without-pip", self.path], capture_output=True)
        if done.returncode:
            cause = os.fsdecode(done.stdout + done.stderr).strip().rpartition("\n")[2]
            raise Refused(f"{base.executable} cannot make a virtual environment: {cause}")
        sites = [*(site for venv in below for site in venv.sites), *base.sites]
        (self.sites[0] / PATH_FILE).write_bytes(os.fsencode("\n".join(_path_file(sites, hook))))
        for venv in below:
            self._copy_scripts(venv.bin, venv.bin)
        for folder in base.script_folders:
            self._copy_scripts(folder, Path(base.executable).parent)
        for prefix in (*(venv.path for venv in below), *([base.prefix] if base.is_self_contained else [])):
            self._mirror(prefix)

    def add_hook(self, hook: Path) -> None:
        """Install the hook in an environment that prep made, so that it loads even if a command replaces PYTHONPATH."""
        for site in self.sites:
            (site / PATH_FILE).write_text("".join(_path_file([], hook)))

    def write_script(self, name: str, source: bytes) -> None:
        """Write an executable script that runs `source` with this environment's Python."""
        shebang = b"#!%s\n" % bytes(self.python)
        if len(shebang) > _MAX_SHEBANG_BYTES or len(shebang.split()) > 1:
            shebang = b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n" % os.fsencode(shlex.quote(str(self.python)))
        write_command(self.bin / name, shebang + source)

    def _copy_scripts(self, folder: Path, python_folder: Path) -> None:
        """Copy scripts such as `torchrun` and `pip` with a new shebang.

        Their own Python cannot see this environment.
        """
        for script in folder.glob("*"):
            if script.name.startswith(("conda", "mamba")) or os.path.lexists(self.bin / script.name):
                continue
            if script.is_file() and os.access(script, os.R_OK | os.X_OK) and script.stat().st_size < _MAX_SCRIPT_BYTES:
                found = _SHEBANG.match(text := script.read_bytes())
                python = Path(os.fsdecode(found[1] or found[2]).strip("'\"")) if found else Path()
                if found and python.name.startswith("python") and python.parent.resolve() == python_folder.resolve():
                    self.write_script(script.name, text[found.end() :])

    def _mirror(self, prefix: Path) -> None:
        """Symlink a lower environment's libraries and data here, since some packages look for them under sys.prefix.

        Each file gets its own link. Through a link to a folder, an installer would write to the base.
        """
        libraries = (path for path in prefix.glob("lib/*") if path.is_file())
        for file in (*libraries, *_files_in(prefix / "share"), *_files_in(prefix / "etc")):
            link = self.path / file.relative_to(prefix)
            if not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file)


def write_command(path: Path, text: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(text)
    path.chmod(0o755)


def _path_file(sites: Sequence[Path], hook: Path) -> Iterator[str]:
    """Each folder has a line of its own, since that is how pip knows what to hide from an isolated build."""
    for site in sites:
        yield str(site) if str(site).isascii() else f"import sys; sys.path.append({str(site)!a})"
        for file in packages.path_files([site]):
            if file.name != PATH_FILE:
                yield f"import site; site.addpackage({str(site)!a}, {file.name!a}, None)"
    yield f"import sys; sys.path.append({str(hook)!a}); import _autolab_hook; sys.path.pop(); _autolab_hook.start()"


def _files_in(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = set(folders) - _NOT_MIRRORED
        yield from (Path(parent, name) for name in names)
