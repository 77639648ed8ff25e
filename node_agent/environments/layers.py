"""A layer: what prep installed for one set of dependencies. One run builds it, and after that it never changes."""

import contextlib
import json
import os
import shutil
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

from autolab.common.home import write_private
from autolab.node_agent.environments.venvs import Venv

_claiming = threading.Lock()


@dataclass(frozen=True)
class PrepBehaviour:
    """What the latest prep on a layer did, which decides how often prep must run again."""

    is_per_commit: bool = False
    """Prep must run for every commit: it built the project into files that an edit makes stale, or filled a cache."""
    serves_every_slot: str = ""
    """That prep's key if it left nothing in its slot, so that other slots can skip it. Otherwise empty."""
    warnings: list[str] = field(default_factory=list)
    """Warnings from prep, which are repeated for every run that uses the layer."""


@dataclass(frozen=True)
class Layer:
    folder: Path

    @property
    def venv(self) -> Venv:
        return Venv(self.folder / "venv")

    @property
    def prep_behaviour(self) -> PrepBehaviour | None:
        """None until the layer is built."""
        try:
            return PrepBehaviour(**json.loads((self.folder / "behaviour.json").read_text()))
        except (FileNotFoundError, ValueError):
            return None

    def remember(self, behaviour: PrepBehaviour) -> None:
        write_private(self.folder / "behaviour.json", json.dumps(asdict(behaviour)))

    def is_being_built_by(self, run_folder: Path) -> bool:
        return self.prep_behaviour is None and self._builder() == run_folder

    def try_to_claim(self, run_folder: Path) -> bool:
        """Whether this run may go on: the layer is built, or building it is now up to this run."""
        with _claiming:
            if self.prep_behaviour is not None:
                return True
            builder = self._builder()
            if builder and builder != run_folder and builder.exists() and not (builder / "report.json").exists():
                return False
            self.discard()
            write_private(self.folder / "builder", str(run_folder))
            return True

    def discard(self) -> None:
        shutil.rmtree(self.venv.path, ignore_errors=True)
        (self.folder / "builder").unlink(missing_ok=True)

    def mark_used(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.utime(self.folder)

    def _builder(self) -> Path | None:
        try:
            return Path((self.folder / "builder").read_text())
        except FileNotFoundError:
            return None
