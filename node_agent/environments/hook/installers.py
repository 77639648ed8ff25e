"""Wraps `uv` and `conda` on a run's PATH, so that they install into the layer, and only what the base lacks.

Unlike pip, they do not look at sys.path to see what is installed. They read the package metadata of the target
environment, so that gets a stub for each package of the environments below, with none of its files listed.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .context import VARIABLE, Context, is_inside, take_option

_STUB_MARKER = "AUTOLAB_STAND_IN"


def main() -> None:
    """The command line is the real installer's path, followed by its arguments."""
    context, command = Context(os.environ[VARIABLE]), sys.argv[1:]
    sys.exit((_uv if os.path.basename(command[0]) == "uv" else _conda)(context, command))


def _uv(context: Context, command: list[str]) -> int:
    python, rest = take_option([word for word in command if word != "--system"], "-p", "--python")
    venv = Path(context.python).parents[1]
    place = Path(shutil.which(python) or python or os.environ.get("VIRTUAL_ENV") or venv).absolute()
    prefix = str((place.parents[1] if place.is_file() else place).resolve())
    if prefix not in (str(venv), *context.lower_prefixes):
        if os.path.isdir(prefix) and not is_inside(prefix, *context.own_folders):
            context.note("installed", prefix)
        return subprocess.call(command)
    _add_stubs(context)
    try:
        return subprocess.call([*rest, "--python", context.python])
    finally:
        for mark in Path(context.site).glob(f"*/{_STUB_MARKER}"):
            shutil.rmtree(mark.parent)


def _add_stubs(context: Context) -> None:
    def name_of(record: Path) -> str:
        return re.sub(r"[_.]+", "_", record.name.partition("-")[0]).lower()

    seen = {name_of(record) for record in Path(context.site).glob("*.dist-info")}
    for record in (record for site in context.lower_sites for record in Path(site).glob("*-*.*-info")):
        origin = record / "direct_url.json"
        is_from_a_slot = origin.exists() and re.search(r"/slot-\d+/tree", origin.read_text())
        if name_of(record) not in seen and record.is_dir() and not is_from_a_slot:
            stub = Path(context.site, record.name)
            stub.mkdir()
            kept = [name for name in ("METADATA", "PKG-INFO", "WHEEL", origin.name) if (record / name).exists()]
            for name in kept:
                shutil.copyfile(record / name, stub / name)
            (stub / _STUB_MARKER).touch()
            (stub / "RECORD").write_text(
                "".join(f"{record.name}/{name},,\n" for name in (*kept, _STUB_MARKER, "RECORD"))
            )
        seen.add(name_of(record))


def _conda(context: Context, command: list[str]) -> int:
    words = [word for word in command[1:] if not word.startswith("-")]
    verb = words[1] if words[:1] == ["env"] and len(words) > 1 else words[0]
    if verb not in ("create", "install", "update", "upgrade", "remove", "uninstall"):
        return subprocess.call(command)
    prefix, rest = take_option(command, "-p", "--prefix")
    name, rest = take_option(rest, "-n", "--name")
    name = name or ("" if prefix or verb == "install" else _name_in(take_option(rest, "-f", "--file")[0], words))
    base, venv = context.base_prefix, os.path.dirname(os.path.dirname(context.python))
    if name:
        active = os.environ.get("CONDA_DEFAULT_ENV") if os.environ.get("CONDA_PREFIX") == base else None
        is_base = name in (active, os.path.basename(base))
    else:
        prefix = os.path.realpath(prefix or os.environ.get("CONDA_PREFIX") or base)
        is_base = prefix in (venv, *context.lower_prefixes)
    if not is_base:
        if name or not is_inside(prefix, *context.own_folders):
            context.note("installed", name or prefix)
        return subprocess.call(command)
    if verb == "create" or (verb == "remove" and (words[0] == "env" or "--all" in command)):
        print(f"Error: a run may not replace {base}. Use `conda env update` or `conda install`.", file=sys.stderr)
        return 1
    _add_conda_records(Path(venv, "conda-meta"), [Path(each, "conda-meta") for each in context.lower_prefixes])
    return subprocess.call([*rest, "--prefix", venv])


def _name_in(file: str, words: list[str]) -> str:
    """The environment that an environment.yml is for."""
    path = Path(file or ("environment.yml" if words[0] == "env" else ""))
    found = re.search(r"""^name:\s*["']?([^\s"'#]+)""", path.read_text(), re.MULTILINE) if path.is_file() else None
    return found[1] if found else ""


def _add_conda_records(folder: Path, lower_folders: list[Path]) -> None:
    lower = next(filter(Path.is_dir, lower_folders), None)
    if lower is None or folder.exists():
        return
    folder.mkdir()
    for file in lower.iterdir():
        if file.suffix == ".json":
            record = json.loads(file.read_bytes())
            record.update(files=[], paths_data={"paths": [], "paths_version": 1})
            (folder / file.name).write_text(json.dumps(record))
        elif file.name in ("history", "pinned"):
            shutil.copyfile(file, folder / file.name)
