"""What a run depended on besides its commit: its Python and packages, and the files that it shares with other runs."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autolab.common.addresses import without_login
from autolab.common.protocol import MAX_PACKAGES, MAX_PATHS_REPORTED
from autolab.common.text import plain
from autolab.node_agent import data_watch
from autolab.node_agent.environments import packages
from autolab.node_agent.environments.notes import Interpreter, Notes
from autolab.node_agent.preparation import Preparation
from autolab.node_agent.run_files import CLOCK_SLACK_S


@dataclass(frozen=True)
class Observations:
    environment: Mapping[str, object] | None = None
    warnings: list[str] = field(default_factory=list)
    data_writes: list[str] = field(default_factory=list)
    outside_writes: list[str] = field(default_factory=list)
    links: list[dict[str, str]] = field(default_factory=list)
    dropped: list[dict[str, object]] = field(default_factory=list)
    """Files that `--keep` names, and that are not kept."""


class Observer:
    def __init__(self, slot: Preparation, run_folder: Path, prep_periods: Iterable[Sequence[float]]) -> None:
        self._slot, self._run_folder, self._prep_periods = slot, run_folder, prep_periods
        self._snapshot = run_folder / "before-run.json"

    def folder(self, stage: str) -> Path:
        """The folder for one command's hook context and notes."""
        return self._run_folder / "python" / stage

    def notes(self, *stages: str) -> Notes:
        return Notes(*(self.folder(stage) / "notes" for stage in stages))

    def begin(self) -> None:
        data_watch.save(self._snapshot, list(self._slot.data_links.values()))

    def finish(self, started_at: float, *, is_wrapped: bool) -> tuple[str, Observations]:
        """The path of the Python that ran the project, if one did, and everything that was observed."""
        notes = self.notes("run", "eval")
        used = next(iter(notes.interpreters), None)
        return self._name_of(used) if used else "", Observations(
            environment=self._environment(used),
            warnings=_for_report(self._warnings(notes, used, is_wrapped), characters=5000),
            data_writes=_for_report(self._data_writes(_really_written(notes.paths("wrote_data"), started_at))),
            outside_writes=_for_report(map(_from_home, _really_written(notes.paths("wrote"), started_at))),
            links=[link | {"url": without_login(link["url"])} for link in notes.tracker_links][:MAX_PATHS_REPORTED],
        )

    def _name_of(self, used: Interpreter) -> str:
        """The interpreter's path to show. The slot's Python is shown as the base's, which people recognize."""
        environment = self._slot.environment
        is_ours = Path(used.executable).parent == environment.venv.bin
        return environment.base.executable if environment.base and is_ours else used.executable

    def _environment(self, used: Interpreter | None) -> dict[str, object] | None:
        """The Python and package versions. If no Python was seen to run the project, those that it would have had."""
        if used is None and (base := self._slot.environment.base):
            used = Interpreter(base.executable, base.version.split()[0], self._slot.activation().sites)
        if used is None:
            return None
        versions = list(packages.versions(used.sites).items())[:MAX_PACKAGES]
        return {"python": used.version, "packages": {plain(name): plain(version) for name, version in versions}}

    def _warnings(self, notes: Notes, used: Interpreter | None, is_wrapped: bool) -> list[str]:
        behaviour = self._slot.layer.prep_behaviour if self._slot.layer else None
        found = self._slot.activation().warnings(used.sites if used else [], is_unseen=is_wrapped and not used)
        return list(dict.fromkeys([*(behaviour.warnings if behaviour else ()), *found, *notes.warnings]))

    def _data_writes(self, noted: Iterable[str]) -> list[str]:
        """The data paths that this run wrote. A change during another slot's prep counts only if the hook saw it."""
        periods = [(start - CLOCK_SLACK_S, end) for start, end in list(self._prep_periods)]
        changed = data_watch.changes_since(self._snapshot).items()
        own = [path for path, at in changed if not any(start <= at <= end for start, end in periods)]
        names = sorted(set(data_watch.as_project_paths([*noted, *own], self._slot.data_links)))
        folders = {f"{parent}/" for name in names for parent in Path(name).parents}
        return [name for name in names if name not in folders]  # Drop a folder if files in it are listed.


def _really_written(paths: Iterable[str], started_at: float) -> Iterator[str]:
    """The paths that still exist and changed during the run. A file may be opened for writing and only read."""
    for path in map(Path, paths):
        with contextlib.suppress(OSError):
            if path.stat().st_ctime >= started_at - CLOCK_SLACK_S and path.suffix != ".lock":
                yield str(path)


def _from_home(path: str) -> str:
    home = f"{Path.home().resolve()}/"
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path


def _for_report(texts: Iterable[str], characters: int = 500) -> list[str]:
    return [plain(text)[:characters] for text in texts][:MAX_PATHS_REPORTED]
