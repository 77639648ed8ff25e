"""What is installed in site-packages folders, read from the installers' own records without starting a Python."""

import contextlib
import csv
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from autolab.common.digests import digest

_RECORDS = (".dist-info", ".egg-info", ".egg", ".egg-link")


def normalized(name: str) -> str:
    """A package's name as it appears in a wheel's file names: `scikit_learn` for `Scikit-Learn`."""
    return re.sub(r"[-_.]+", "_", name).lower()


@dataclass(frozen=True)
class Package:
    record: Path
    """Such as site-packages/numpy-2.1.0.dist-info."""

    @property
    def name(self) -> str:
        stem = self.record.stem
        return normalized(stem if self.record.suffix == ".egg-link" else stem.partition("-")[0])

    @property
    def version(self) -> str:
        return "" if self.record.suffix == ".egg-link" else [*self.record.stem.split("-"), ""][1]

    @property
    def source(self) -> Path | None:
        """The folder on this machine that it was installed from, as PEP 610 records it."""
        if self.record.suffix == ".egg-link":
            # The code's folder, then the project's relative to it.
            return Path(*self.record.read_text().splitlines()).resolve()
        if "dir_info" not in (origin := self._origin()):
            return None
        return Path(unquote(urlsplit(origin["url"]).path), origin.get("subdirectory", "")).resolve()

    @property
    def is_editable(self) -> bool:
        return self.record.suffix == ".egg-link" or bool(self._origin().get("dir_info", {}).get("editable"))

    def _origin(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.record / "direct_url.json").read_bytes()))
        except (OSError, ValueError):
            return {}

    @property
    def files(self) -> list[str]:
        """The installed files, relative to site-packages. An egg lists none."""
        with contextlib.suppress(OSError), (self.record / "RECORD").open(encoding="utf-8", newline="") as lines:
            return [row[0] for row in csv.reader(lines) if row]
        return []

    @property
    def copied_scripts(self) -> list[str]:
        """Commands that are copies of the package's own files, unlike those generated for entry points."""
        if self.record.suffix == ".egg-link":
            mark = b"__file__ = '%s/" % bytes(self.source or self.record)
            scripts = (path for path in self.record.parents[3].glob("bin/*") if path.is_file())
            return [path.name for path in scripts if path.stat().st_size < 2000 and mark in path.read_bytes()]
        entry_points = self.record / "entry_points.txt"
        generated = re.findall(r"^(\S+?) *=", entry_points.read_text(), re.MULTILINE) if entry_points.exists() else []
        outside = (Path(path) for path in self.files if path.startswith(".."))
        return [path.name for path in outside if path.parent.name == "bin" and path.name not in generated]


def _entries(sites: Iterable[Path], endings: tuple[str, ...]) -> Iterator[os.DirEntry[str]]:
    for site in sites:
        with contextlib.suppress(OSError):
            yield from sorted((each for each in os.scandir(site) if each.name.endswith(endings)), key=lambda e: e.name)


def installed(sites: Iterable[Path]) -> list[Package]:
    """Where two folders have the same package, Python loads the first."""
    found: dict[str, Package] = {}
    for entry in _entries(sites, _RECORDS):
        package = Package(Path(entry))
        found.setdefault(package.name, package)
    return list(found.values())


def versions(sites: Iterable[Path]) -> dict[str, str]:
    return {package.name.replace("_", "-"): package.version for package in installed(sites)}


def path_files(sites: Iterable[Path]) -> list[Path]:
    return [Path(entry) for entry in _entries(sites, (".pth",)) if not entry.name.startswith(".")]


def added_paths(sites: Iterable[Path]) -> Iterator[Path]:
    """The folders that .pth files put on sys.path."""
    for file in path_files(sites):
        for line in os.fsdecode(file.read_bytes()).splitlines():
            if line.strip() and not line.startswith(("#", "import ", "import\t")):
                yield file.parent / line.rstrip()


def stamp(sites: Iterable[Path]) -> str:
    """A hash that changes when a package is installed, removed or reinstalled."""
    times = []
    for entry in _entries(sites, (*_RECORDS, ".pth")):
        with contextlib.suppress(FileNotFoundError):
            times.append((entry.path, entry.stat(follow_symlinks=False).st_mtime_ns))
    return digest(times)
