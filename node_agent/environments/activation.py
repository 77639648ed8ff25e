"""Activating a run's Python environment for one command, and reading afterwards what the command did with it."""

import os
import re
import shlex
import shutil
import string
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from autolab.common.figures import some
from autolab.common.git import Git
from autolab.common.protocol import Assignment
from autolab.node_agent.environments import packages, project
from autolab.node_agent.environments.base import python_on_path
from autolab.node_agent.environments.hook.context import POINTER_FILE, VARIABLE
from autolab.node_agent.environments.packages import Package
from autolab.node_agent.environments.project import Project
from autolab.node_agent.environments.slot import SlotEnvironment
from autolab.node_agent.environments.venvs import Venv, write_command

_SEARCH_PATH = re.compile(r"\w*(PATH|LIB|LIBS)")
_INSTALLING = {"uv": "pip\\ install*|pip\\ sync*|pip\\ uninstall*"} | dict.fromkeys(
    ("conda", "mamba", "micromamba"), "*create*|*install*|*update*|*upgrade*|*remove*"
)
"""For each installer that the hook wraps, a shell pattern of the arguments that it intercepts."""


class Activation:
    """The Python environment of one command. `venvs` has the environment to activate first, then any layer under it."""

    def __init__(
        self, slot: SlotEnvironment, venvs: Sequence[Venv], code: Project, assignment: Assignment, data_dir: Path
    ) -> None:
        self._slot, self._base, self._code, self._assignment = slot, slot.base, code, assignment
        self._venvs = [venv for venv in venvs if venv.sites] if self._base else []
        self._known_variables = {**os.environ, "AUTOLAB_DATA_DIR": str(data_dir), "PWD": str(code.tree)}

    @cached_property
    def _paths_in_commands(self) -> list[Path]:
        commands = " ".join(
            [self._assignment.prep_command, self._assignment.run_command, self._assignment.eval_command]
        )
        words = re.findall(r""""([^"]*)"|'([^']*)'|\w*PATH=\S*|([^\s;&|<>()='"]+)""", commands)
        expanded = (string.Template("".join(word)).safe_substitute(self._known_variables) for word in words)
        return [self._code.tree / os.path.expanduser(word) for word in expanded if "/" in word and len(word) < 255]  # noqa: PTH111

    @cached_property
    def _own_sites(self) -> list[Path]:
        """The site-packages of `venvs`, and of other environments that the commands name or prep made in the tree."""
        named = (path.parents[1] for path in self._paths_in_commands if path.parent.name == "bin")
        others = {*named, *(venv.path for venv in self.venvs_in_tree)}
        prefixes = [*self._venvs, *(Venv(each) for each in sorted(others) if not self._is_base(each))]
        return [site for venv in prefixes for site in venv.sites]

    @cached_property
    def venvs_in_tree(self) -> list[Venv]:
        """Virtual environments at the top of the work tree, such as the .venv of `uv sync`."""
        folders = (config.parent for config in sorted(self._code.tree.glob("*/pyvenv.cfg")))
        return [Venv(folder) for folder in folders if not folder.is_symlink()]

    def _venv_in_place_of_base(self) -> list[Venv]:
        """If `serve` was started in the project's .venv, the one that prep made at the same path in the tree."""
        return [
            venv for venv in self.venvs_in_tree if any(self._is_base(copy / venv.path.name) for copy in self.copies)
        ]

    def _is_base(self, prefix: Path) -> bool:
        return self._base is not None and prefix.resolve() == self._base.prefix

    @cached_property
    def sites(self) -> list[Path]:
        return [*self._own_sites, *(self._base.sites if self._base else ())]

    @cached_property
    def _local_sources(self) -> tuple[list[Package], list[Path]]:
        return project.local_sources(self.sites)

    @cached_property
    def copies(self) -> list[Path]:
        searched = [
            entry for name, value in os.environ.items() if _SEARCH_PATH.fullmatch(name) for entry in value.split(":")
        ]
        outside = [Path(entry) for entry in (*searched, os.environ.get("PWD", ""), os.curdir) if entry]
        return self._code.copies_around([*outside, *self._local_sources[1], *self._paths_in_commands])

    @cached_property
    def _package_folders(self) -> dict[str, list[Path]]:
        return self._code.package_folders(self.sites, self.copies)

    def project_installs(self, sites: Sequence[Path]) -> list[Package]:
        return [package for package in packages.installed(sites) if package.name in self._package_folders]

    def built_installs(self) -> list[Package]:
        """The installs of the project by prep that have compiled or generated files, which an edit leaves stale."""
        own = self.project_installs(self._own_sites)
        return [each for each in own if not self._code.is_all_of(each, self._package_folders[each.name])]

    def variables(self, folder: Path, repository: Git, *, is_per_commit: bool, **context: object) -> dict[str, str]:
        """`folder` is for the files of this one command. `context` is the rest of what the hook is told."""
        just_built = {package.name for package in self.built_installs()} if is_per_commit else set()
        installed = {name: folders for name, folders in self._package_folders.items() if name not in just_built}
        context |= {
            "tree": str(self._code.tree),
            "slots": str(self._code.slots),
            "copies": list(map(str, self.copies)),
            "installed": {name: list(map(str, folders)) for name, folders in installed.items()},
            "deleted": self._deleted(repository) if installed or self.copies else [],
            "notes": str(folder / "notes"),
            "tracked": str(folder / "tracked"),
            "tags": context.get("tags", {}),
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "context").write_text(ascii(context | self._python_context()))
        variables = {name: self._with_tree(value) for name, value in os.environ.items() if _SEARCH_PATH.fullmatch(name)}
        variables["PYTHONPATH"] = ":".join(filter(None, [str(self._slot.hook), variables.get("PYTHONPATH")]))
        variables[VARIABLE] = str(folder / "context")
        if self._venvs:
            (self._venvs[0].path / POINTER_FILE).write_bytes(bytes(folder / "context"))
            self._write_commands(folder / "bin")
            active = [*self._venv_in_place_of_base(), *self._venvs]
            first = [folder / "bin", *(venv.bin for venv in active)]
            variables["PATH"] = ":".join([*map(str, first), variables.get("PATH", os.defpath)])
            variables |= {"VIRTUAL_ENV": str(active[0].path), "PIP_USER": "0", "UV_SYSTEM_PYTHON": "0"}
            if self._is_base(self._code.tree / os.environ.get("UV_PROJECT_ENVIRONMENT", "")):
                variables["UV_PROJECT_ENVIRONMENT"] = str(self._venvs[0].path)
        return variables

    def _python_context(self) -> dict[str, object]:
        if self._base is None or not self._venvs:
            return {"base_prefix": os.devnull, "base_version": ""}
        top, *below = self._venvs
        return {
            "base_prefix": str(self._base.prefix),
            "base_version": self._base.version,
            "python": str(top.python),
            "site": str(top.sites[0]),
            "lower_sites": list(map(str, [*(site for venv in below for site in venv.sites), *self._base.sites])),
            "lower_prefixes": [*(str(venv.path) for venv in below), str(self._base.prefix)],
        }

    def _deleted(self, repository: Git) -> list[str]:
        log = ("log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=D", self._assignment.commit)
        return [str(self._code.tree / path) for path in repository.paths(*log) if path.endswith(".py")]

    def _with_tree(self, search_path: str) -> str:
        """Before each entry that points into another copy of the project, insert the matching folder of the tree."""
        entries = search_path.split(":")
        return ":".join(each for entry in entries for each in (*map(str, self._counterparts(Path(entry))), entry))

    def _counterparts(self, path: Path) -> Iterator[Path]:
        if self.copies and path.is_absolute():
            real = path.resolve()
            own = (self._code.tree / real.relative_to(copy) for copy in self.copies if real.is_relative_to(copy))
            yield from (each for each in own if self._code.has(each))

    def _write_commands(self, folder: Path) -> None:
        python = self._venvs[0].python
        wrapper = (
            f"import sys; sys.path.append({str(self._slot.hook)!a}); from _autolab_hook.installers import main; main()"
        )
        for name, arguments in _INSTALLING.items():
            if program := shutil.which(name):
                via_hook = shlex.join([str(python), "-I", "-S", "-c", wrapper, program])
                cases = f'case "$*" in {arguments}) exec {via_hook} "$@";; *) exec {shlex.quote(program)} "$@";; esac'
                write_command(folder / name, os.fsencode(f"#!/bin/sh\n{cases}\n"))
        own = self.project_installs(self.sites) if self._package_folders else []
        for name in {name for each in own for name in each.copied_scripts}:
            if source := self._code.only_file_named(name):
                is_python = b"python" in source.read_bytes().partition(b"\n")[0]
                command = [str(python)] if is_python else [] if os.access(source, os.X_OK) else ["sh"]
                write_command(
                    folder / name, os.fsencode(f'#!/bin/sh\nexec {shlex.join([*command, str(source)])} "$@"\n')
                )

    def warnings(self, sites_used: Sequence[Path], *, is_unseen: bool) -> Iterator[str]:
        """What cannot be isolated, as far as the commands and the environment show it."""
        if is_unseen and re.search(r"\bpython[\d.]* +(-u +)?(-m )?[^-]", self._assignment.run_command):
            yield (
                "The run's Python did not load AutoLab's hook, so it may import an installed copy of the project. "
                "Have --wrap pass on PATH, PYTHONPATH, the AUTOLAB_ variables and the node's folder."
            )
        if self._base is None and (program := python_on_path()):
            yield (
                f"AutoLab cannot make a virtual environment over {program}, so what one run installs stays for "
                "the next. Serve from Python 3.8 or later, with no colon in AUTOLAB_HOME."
            )
        if named := [str(path) for path in self._paths_in_commands if any(self._counterparts(path))]:
            yield (
                f"A command names {some(named)}, outside the run's own tree, so an experiment's edits there have no "
                "effect. Use a path relative to the project."
            )
        made = [venv for venv in self.venvs_in_tree if self._assignment.prep_command and sites_used]
        if made and not any(site in sites_used for venv in made for site in venv.sites):
            name = made[0].path.name
            yield (
                f"Prep makes the environment {name}, but the run does not use it, so a change of dependencies has no "
                f"effect. Start the run with `{name}/bin/python` or `uv run`."
            )
        missed = {*self._code.copies_around(project.local_sources(sites_used)[1])} - {*self.copies}
        eggs = [each for each in self.project_installs(sites_used) if each.record.suffix in (".egg", ".egg-info")]
        stale = [*missed, *(egg.record for egg in eggs if egg.record.parent not in self._own_sites)]
        if stale:
            yield (
                f"The run's Python may import the project from {some(list(map(str, stale)))}, and not from the commit. "
                "Start `autolab serve` in that Python's environment, with the project installed by `pip install -e .`."
            )
