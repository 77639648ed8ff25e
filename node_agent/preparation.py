"""Getting a slot ready for a run: its tree, links and Python environment, and whether prep must run for that."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from autolab.common.digests import digest
from autolab.common.home import write_private
from autolab.common.protocol import Assignment
from autolab.node_agent import data_watch
from autolab.node_agent.confinement import Places
from autolab.node_agent.environments.activation import Activation
from autolab.node_agent.environments.layers import Layer, PrepBehaviour
from autolab.node_agent.environments.notes import Notes
from autolab.node_agent.environments.project import Project
from autolab.node_agent.environments.venvs import Venv
from autolab.node_agent.layout import Layout
from autolab.node_agent.prep import POLL_S, Aborted, PrepKeys

_BASE_CHANGED = (
    "The environment that `autolab serve` was started in changed while prep ran. If prep did that, its packages stay "
    "for later runs: have it call `pip`, `uv` or `conda` by that plain name."
)


class Preparation:
    def __init__(self, layout: Layout, assignment: Assignment, slot: int, run_folder: Path) -> None:
        self._layout, self._assignment, self._run_folder = layout, assignment, run_folder
        self.tree, self.environment = layout.work_tree(assignment, slot), layout.environment(assignment, slot)
        self.cache, self._shared = layout.cache(assignment), layout.shared_prep(assignment)

    @property
    def layer(self) -> Layer | None:
        """The run's package layer, or None until it is chosen. The choice is saved for a restarted daemon."""
        with contextlib.suppress(FileNotFoundError):
            return Layer(self.environment.layers / (self._run_folder / "layer").read_text())
        return None

    @property
    def folders_in_use(self) -> list[Path]:
        layer = self.layer
        layers = [layer.folder if layer else self.environment.layers] if self._assignment.prep_command else []
        return [self.tree.folder, self.cache.folder, *layers]

    @property
    def _data_dir(self) -> Path:
        return self._layout.data_dir(self._assignment)

    @property
    def data_links(self) -> dict[str, Path]:
        return self._layout.data_links(self._assignment)

    def links(self) -> dict[str, Path]:
        return self.cache.with_data(self.data_links)

    def _venvs(self) -> list[Venv]:
        """The run's environments, first the one that a command installs into: the slot's, or a layer being built."""
        layer = self.layer
        if layer and layer.is_being_built_by(self._run_folder):
            return [layer.venv]
        return [self.environment.venv, *([layer.venv] if layer else [])]

    def activation(self) -> Activation:
        code, data_dir = Project(self._assignment.project, self.tree.path, self.tree.files()), self._data_dir
        return Activation(self.environment, self._venvs(), code, self._assignment, data_dir)

    def with_own_places(self, places: Places, hook_files: Path) -> Places:
        hook_files.mkdir(parents=True, exist_ok=True)
        top, *below = (venv.path for venv in self._venvs())
        own, read_only = [top, self.cache.files, hook_files], [*below, self.environment.hook, *self.tree.surroundings]
        return replace(places, own=list(filter(Path.exists, own)), read_only=list(filter(Path.exists, read_only)))

    def variables(self, hook_files: Path, places: Places, *, is_prep: bool) -> dict[str, str]:
        behaviour = self.layer.prep_behaviour if self.layer else None
        return self.activation().variables(
            hook_files,
            self._layout.repository(self._assignment),
            is_per_commit=bool(behaviour and behaviour.is_per_commit),
            is_prep=is_prep,
            tags=self._tags(),
            own_folders=[str(path) for path in (places.work, self._run_folder, *places.own, *places.read_only)],
            data_folders=[str(path.resolve()) for path in places.linked],
        )

    def _tags(self) -> dict[str, str]:
        job, page = self._assignment.job, f"{self._layout.url}/climbs/{self._assignment.project}/"
        names = {"autolab_experiment": job[:8] or "main", "autolab_run": self._assignment.run[:8]}
        return names | {"autolab_url": f"{page}jobs/{job}/" if job else page}

    def restore_protected_files(self) -> None:
        self.cache.move_new_data(self.tree.path, self.data_links)
        self.tree.restore(self._assignment.protect, self.links(), self.environment.prep_key)

    def reset_without_prep(self, layer: Layer | None = None) -> None:
        self._reset_tree("")
        self.environment.reset(layer)

    def _reset_tree(self, prep_key: str) -> bool:
        is_prepared = self.tree.reset(self._assignment.commit, prep_key, self.links())
        self.tree.furnish(self._assignment.commit, self._assignment.folders)
        return is_prepared

    def choose_layer(self, keys: PrepKeys) -> Layer:
        layer = self.environment.layer_for(keys.packages)
        write_private(self._run_folder / "layer", layer.folder.name)
        layer.mark_used()
        return layer

    def reuse(self, keys: PrepKeys, layer: Layer) -> bool:
        """Set the slot up from an earlier prep's results, if they are still valid.

        Returns whether prep can be skipped.
        """
        behaviour = layer.prep_behaviour
        if behaviour is None or not self._shared.is_current(keys):
            return False
        key = self._key(keys, layer, behaviour.is_per_commit)
        if behaviour.serves_every_slot == key:
            self.reset_without_prep(layer)
            return True
        return self.environment.holds(layer, key) and self._reset_tree(key)

    def _key(self, keys: PrepKeys, layer: Layer, is_per_commit: bool) -> str:
        commit = [self._assignment.commit, self.cache.identity] if is_per_commit else []
        return digest(layer.folder.name, keys.tree, self._shared.code_key(keys), commit)

    def await_layer(self, layer: Layer, aborted: threading.Event) -> None:
        """Wait while another slot builds this layer, which happens when both need the same dependencies."""
        while not layer.try_to_claim(self._run_folder):
            if aborted.wait(POLL_S):
                raise Aborted

    def clear_for_prep(self, keys: PrepKeys, layer: Layer) -> None:
        if self._shared.may_be_rewritten(keys):
            self._shared.forget()
        self._reset_tree("")
        if layer.prep_behaviour:
            self.environment.reset(layer)
        elif self.environment.base:
            layer.venv.create(self.environment.base, [], self.environment.hook)
        data = [*self.data_links.values(), self._data_dir]
        data_watch.save(self._run_folder / "before-prep.json", [*data, self.cache.files] if keys.shared else [])

    @contextlib.contextmanager
    def underway(self, keys: PrepKeys) -> Iterator[None]:
        """Record when prep runs, so that other runs are not blamed for its writes. Discard a layer left half built."""
        period = [time.time(), math.inf]
        if keys.shared:
            self._shared.periods.append(period)
        try:
            yield
        finally:
            period[1] = time.time()
            if (layer := self.layer) and layer.is_being_built_by(self._run_folder):
                layer.discard()

    def keep(self, keys: PrepKeys, notes: Notes) -> None:
        """Prep has succeeded: record what it made, so that later runs can use it."""
        self._keep_data()
        layer = self.layer
        if layer is None:  # An older daemon began this prep.
            self.environment.reset(None)
            return
        changed = data_watch.changes_since(self._run_folder / "before-prep.json")
        filled_cache = any(Path(path).is_relative_to(self.cache.folder.resolve()) for path in changed)
        if keys.shared:
            read = (str(Path(path).relative_to(self.tree.path)) for path in notes.paths("read"))
            wrote = any(map(notes.paths, ("wrote", "wrote_data", "installed"))) or bool(changed and not filled_cache)
            self._shared.remember(keys, read=read, wrote=wrote)
        self._keep_packages(keys, layer, notes, filled_cache)

    def _keep_data(self) -> None:
        self.cache.move_new_data(self.tree.path, self.data_links)
        self.tree.keep_data(self.links(), self._data_dir.parent)  # Caches are kept too.

    def _keep_packages(self, keys: PrepKeys, layer: Layer, notes: Notes, filled_cache: bool) -> None:
        activation, earlier = self.activation(), layer.prep_behaviour or PrepBehaviour()
        # The hook cannot redirect imports of a copy in the tree, as `pip install --target` makes.
        copied = [each for each in activation.project_installs(self.tree.package_folders()) if not each.is_editable]
        is_stale_soon = bool(copied or activation.built_installs() or notes.paths("installed"))
        is_per_commit = earlier.is_per_commit or filled_cache or is_stale_soon
        if layer.prep_behaviour is None:
            self.environment.reset(layer)
        for venv in activation.venvs_in_tree:
            venv.add_hook(self.environment.hook)
        key = self._key(keys, layer, is_per_commit)
        left_tree_alone = self.tree.record_prep(key, list(self.links()), self._assignment.folders)
        left_packages_alone = self.environment.holds(layer, "") and not activation.project_installs(layer.venv.sites)
        self.environment.record(layer, key)
        warnings = [*notes.warnings, *([_BASE_CHANGED] if self.environment.has_base_changed() else [])]
        layer.remember(PrepBehaviour(is_per_commit, key if left_tree_alone and left_packages_alone else "", warnings))
