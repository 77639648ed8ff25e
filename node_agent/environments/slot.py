"""A slot's virtual environment, and the layer under it. Before each run it holds only what prep put there."""

import json
from functools import cached_property
from pathlib import Path

from autolab.common.digests import digest
from autolab.common.git import Git
from autolab.common.home import write_private
from autolab.node_agent.environments import base, hook_folder, packages
from autolab.node_agent.environments.base import Base
from autolab.node_agent.environments.layers import Layer
from autolab.node_agent.environments.venvs import Venv


class SlotEnvironment:
    def __init__(self, node_root: Path, slot_folder: Path, repository: Git, commit: str) -> None:
        self.venv, self.layers = Venv(slot_folder / "venv"), slot_folder.parent / "layers"
        self._node_root, self._record_path = node_root, slot_folder / "venv.json"
        self._repository, self._commit = repository, commit

    @cached_property
    def base(self) -> Base | None:
        program = base.python_on_path()
        if program is None or ":" in str(self.venv.path):  # Such a folder cannot be on a PATH.
            return None
        if Path(program).parent.name != "shims":
            return base.describe(program)
        pinned = self._repository.attempt("show", f"{self._commit}:.python-version").stdout
        return base.describe(program, pinned.decode(errors="replace"))

    @cached_property
    def hook(self) -> Path:
        return hook_folder.under(self._node_root)

    @cached_property
    def base_key(self) -> str:
        """A hash of the base environment as it was when this run began."""
        return self._base_key()

    def _base_key(self) -> str:
        return digest(self.base and vars(self.base), packages.stamp(self.base.sites if self.base else ()), self.hook)

    def has_base_changed(self) -> bool:
        return self.base_key != self._base_key()

    def layer_for(self, packages_key: str) -> Layer:
        return Layer(self.layers / digest(self.base_key, packages_key)[:16])

    @property
    def layer(self) -> Layer | None:
        """The layer that the slot's environment was last set up on."""
        name = self._record().get("layer")
        return Layer(self.layers / name) if name else None

    @property
    def prep_key(self) -> str:
        """The key of the prep that has run in this slot, or an empty string."""
        return self._record().get("prep", "")

    def holds(self, layer: Layer | None, prep_key: str) -> bool:
        """Whether the environment is unchanged since it was set up with these. A run may have installed something."""
        return self._record() == self._state(layer, prep_key)

    def reset(self, layer: Layer | None) -> None:
        if not self.holds(layer, ""):
            self._record_path.unlink(missing_ok=True)
            if self.base:
                self.venv.create(self.base, [layer.venv] if layer else [], self.hook)
            self.record(layer, "")

    def record(self, layer: Layer | None, prep_key: str) -> None:
        write_private(self._record_path, json.dumps(self._state(layer, prep_key)))

    def _state(self, layer: Layer | None, prep_key: str) -> dict[str, str]:
        installed = packages.stamp([*self.venv.sites, *(layer.venv.sites if layer else ())])
        conda_packages = sorted(path.name for path in self.venv.path.glob("conda-meta/*"))
        contents = digest(self.base_key, installed, conda_packages)
        return {"layer": layer.folder.name if layer else "", "prep": prep_key, "contents": contents}

    def _record(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._record_path.read_text()))
        except (FileNotFoundError, ValueError):
            return {}
