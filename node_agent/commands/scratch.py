"""A command's work tree and Python environment. Prep is never run for it: it borrows what prep made for earlier runs.

Prep needs secrets and the network, and may rewrite the data under a run that is being measured.
"""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from autolab.common.files import is_within, matches
from autolab.common.protocol import Assignment, CommandOrder, SessionOrder
from autolab.node_agent import hardware
from autolab.node_agent.caches import Cache
from autolab.node_agent.commands import hiding, reading
from autolab.node_agent.commands.sandbox import Sandbox, parts_around
from autolab.node_agent.confinement import BUBBLEWRAP
from autolab.node_agent.confining import downloads
from autolab.node_agent.environments import project
from autolab.node_agent.environments.activation import Activation
from autolab.node_agent.environments.layers import Layer
from autolab.node_agent.environments.project import Project
from autolab.node_agent.layout import Layout
from autolab.node_agent.prep import PrepKeys
from autolab.node_agent.worktree import WorkTree

MAX_COPIED_BYTES = 20 * 1024**2
"""What prep made is copied into the tree up to this size, so that `make` can replace it. Anything larger is linked."""
_NOT_PREPARED = "Prep has not run on this node yet, so what it installs and downloads is missing."
_OTHER_PACKAGES = "The packages are those of an earlier run. A change of dependencies takes effect only in a real run."
_TOO_LARGE = "{} is left out, since it has too many files to search for those that --hide names."


class Scratch:
    def __init__(
        self,
        layout: Layout,
        order: CommandOrder | SessionOrder,
        slot: str,
        folder: Path,
        wrap: str,
        confines_all: bool = False,
    ) -> None:
        """`slot` names one of the trees that this climb's commands reuse. `folder` belongs to this command alone."""
        self._layout, self._order, self._setup, self._wrap = layout, order, order.setup, wrap
        self._has_own_cache = confines_all or order.setup.confine
        self._are_runs_confined = self._has_own_cache or wrap == BUBBLEWRAP
        self.tree = layout.work_tree(order.setup, slot)
        self._environment = layout.environment(order.setup, slot)
        self._repository, self._data_dir = layout.repository(order.setup), layout.data_dir(order.setup)
        self.temporary, self._hook_files = folder / "temporary", folder / "hook"
        self._readable: list[Path] = []
        self._hidden: list[Path] = []
        self._layer: Layer | None = None
        self.notes: list[str] = []
        """What the agent should know about how this differs from a real run."""

    @property
    def folders_in_use(self) -> list[Path]:
        return [self.tree.folder, self._layer.folder if self._layer else self._environment.layers]

    def set_up(self) -> None:
        """The commit must already be in the node's repository."""
        setup, repository = self._setup, self._repository
        entries = repository.entries(setup.commit) if setup.prep_command or self._order.hide else {}
        self._hidden_files = [path for path in entries if matches(path, self._order.hide)]
        visible = repository.tree_with(setup.commit, dict.fromkeys(self._hidden_files)) if self._hidden_files else None
        self.tree.reset(visible or setup.commit, "", self._links())
        self.tree.furnish(None, setup.folders)
        if setup.prep_command:
            self._layer = self._built_layer(PrepKeys.of(setup.prep_command, entries, {}, repository.read_blob))
            self._borrow_prep_files()
        self._environment.reset(self._layer)
        self._hidden += hiding.in_installs(
            self._activation.project_installs(self._activation.sites), self._hidden_files
        )

    def _links(self) -> dict[str, Path]:
        """Links to the data, which go around its hidden files, and to empty `--cache` folders."""
        links: dict[str, Path] = {}
        for name, target in self._layout.data_links(self._setup).items():
            real = target.resolve()
            try:
                hidden = hiding.in_data(name, real, self._order.hide)
            except hiding.TooLarge:
                hidden = [real]
                self.notes.append(_TOO_LARGE.format(name))
            # A confined run could have replaced the node's copy with a link to anywhere.
            if not (
                (self._wrap or self._are_runs_confined) and target.is_relative_to(self._data_dir) and target != real
            ):
                self._readable.append(target)
            self._hidden += hidden
            links |= {str(name / part.relative_to(real)): part for part in parts_around(real, hidden)}
        return Cache(self.temporary / "cache", self._setup.cache).with_data(links)

    def _built_layer(self, keys: PrepKeys) -> Layer | None:
        """The packages for this commit's dependencies if a run has installed them, and else the ones used last."""
        own = self._environment.layer_for(keys.packages)
        if own.prep_behaviour:
            return own
        built = [folder for folder in self._environment.layers.glob("*") if Layer(folder).prep_behaviour]
        self.notes.append(_OTHER_PACKAGES if built else _NOT_PREPARED)
        return Layer(max(built, key=lambda folder: folder.stat().st_mtime)) if built else None

    def _borrow_prep_files(self) -> None:
        """Bring in what prep left in a slot's tree, such as a .venv or a compiled program."""
        slots = sorted(self._layout.run_slots(self._setup), key=self._has_other_packages)
        trees = (self._layout.work_tree(self._setup, slot) for slot in slots)
        source, made = next(((tree.path, made) for tree in trees if (made := tree.prep_files())), (Path(), {}))
        # A package's own `eval.py` is no copy of the project's. Installs of the project are searched separately.
        own = (path for path in made if "-packages/" not in path and "node_modules/" not in path)
        hidden = [source / p for p in own if matches(p, self._order.hide) or hiding.is_copy(p, self._hidden_files)]
        self._hidden += hidden
        for top, size in _sizes_of_tops(made).items():
            if not os.path.lexists(self.tree.path / top) and (source / top).resolve() == source / top:
                is_linked = size > MAX_COPIED_BYTES or (source / top / "pyvenv.cfg").exists()
                self._borrow(source, top, hidden, is_linked=is_linked)

    def _has_other_packages(self, slot: int) -> bool:
        return self._layout.environment(self._setup, slot).layer != self._layer

    def _borrow(self, source: Path, top: str, hidden: Collection[Path], *, is_linked: bool) -> None:
        """A folder's entries are linked one by one, so that a borrowed .venv is recognized as the tree's own."""
        entries = list((source / top).iterdir()) if (source / top).is_dir() else [source / top]
        self._readable += [source / top] * is_linked
        for part in (part for entry in entries for part in parts_around(entry, hidden)):
            place = self.tree.path / part.relative_to(source)
            if not place.parent.resolve().is_relative_to(self.tree.path):
                continue  # One of the commit's own links leads out of the tree.
            place.parent.mkdir(parents=True, exist_ok=True)
            if is_linked or part.is_symlink():
                place.symlink_to(part if is_linked else part.readlink())
            elif part.is_dir():
                shutil.copytree(part, place, symlinks=True, copy_function=_copy_as_old)
            else:
                _copy_as_old(part, place)

    @cached_property
    def _code(self) -> Project:
        return Project(self._setup.project, self.tree.path, self.tree.files())

    @cached_property
    def _activation(self) -> Activation:
        venvs = [self._environment.venv, *([self._layer.venv] if self._layer else [])]
        return Activation(self._environment, venvs, self._code, self._setup, self._data_dir)

    @cached_property
    def _installed_folders(self) -> dict[Path, Path | None]:
        """Each folder that an editable install points at, with its counterpart in the tree if it is the project's."""
        folders = project.local_sources(self._activation.sites)[1]
        return {folder: self._code.in_tree(folder.resolve(), self._activation.copies) for folder in folders}

    @cached_property
    def _downloads(self) -> dict[str, Path]:
        cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        if self._has_own_cache:
            return reading.downloads(cache_home) | downloads.made_in(self._data_dir)
        return reading.downloads(self._data_dir / ".cache" if self._are_runs_confined else cache_home)

    def variables(self, gpus: Sequence[str]) -> dict[str, str]:
        own_folders = [str(self.tree.path), str(self.temporary)]
        python = self._activation.variables(
            self._hook_files,
            self._repository,
            is_per_commit=False,
            is_prep=False,
            own_folders=own_folders,
            data_folders=[],
        )
        # The folder that an editable install of the project points at is hidden, so the hook cannot redirect from it.
        python["PYTHONPATH"] += "".join(f":{own}" for own in dict.fromkeys(self._installed_folders.values()) if own)
        (self.temporary / "output").mkdir(parents=True, exist_ok=True)
        places = self._downloads | {
            "HOME": self.temporary / "home",
            "TMPDIR": self.temporary / "tmp",
            "PWD": self.tree.path,
            "AUTOLAB_WORK_DIR": self.tree.path,
            "AUTOLAB_OUTPUT_DIR": self.temporary / "output",
            "AUTOLAB_DATA_DIR": self._data_dir,
        }
        return (
            reading.variables(has_network=self._order.network)
            | python
            | {name: str(path) for name, path in places.items()}
            | hardware.variables_for(gpus)
            | {"AUTOLAB_SEED": str(self._setup.seed), "PYTHONUNBUFFERED": "1", "UV_NO_SYNC": "1"}
            | ({} if self._order.network else {"HF_HUB_OFFLINE": "1"})
        )

    def sandbox(self, also_readable: Sequence[Path], *, has_gpus: bool) -> Sandbox:
        copies = self._activation.copies
        readable = [*reading.programs(self._environment.base, copies), *self._python_folders(), *also_readable]
        readable += [self._data_dir, *self._readable, *self._downloads.values(), *self.tree.around]
        readable += downloads.users_own().values() if self._are_runs_confined else ()  # That cache links to these.
        hidden = [*reading.private(), *copies, *self._hidden, self._data_dir / ".cache/huggingface/token"]
        return Sandbox(self.tree.path, self.temporary, readable, hidden, self._order.network, has_gpus)

    def _python_folders(self) -> Iterator[Path]:
        yield from (self._environment.venv.path, self._environment.hook, self._hook_files)
        yield from [self._layer.venv.path] if self._layer else []
        pythons = (path for venv in self._activation.venvs_in_tree for path in reading.python_at(venv.python))
        libraries = (folder for folder, own in self._installed_folders.items() if not own)
        elsewhere = [self._layout.root, *self._activation.copies]
        outside = (p for p in (*pythons, *libraries) if not any(map(p.resolve().is_relative_to, elsewhere)))
        yield from reading.narrow_enough(outside)


def written_in(tree: WorkTree, setup: Assignment) -> list[str]:
    """The paths in a scratch tree that have been changed, deleted or created, leaving out bytecode and links."""
    changed, created = tree.changes(besides=[*setup.data, *setup.cache])
    new = (path for path, (_, modified_ns) in created.items() if modified_ns and "__pycache__/" not in path)
    return sorted([*changed, *(path for path in new if not (tree.path / path).is_symlink())])


def _sizes_of_tops(made: dict[str, list[int]]) -> dict[str, int]:
    """The total size of each file or folder that prep made directly in one of the commit's folders."""
    sizes, top = Counter[str](), None
    for path, stamp in made.items():  # A folder is listed just before what it holds.
        top = top if top and is_within(path, [top]) else path
        sizes[top] += stamp[0] if stamp else 0
    return sizes


def _copy_as_old(source: str | Path, copy: str | Path) -> None:
    """With the oldest time, `make` rebuilds the copy, and it is not taken for a file that the command wrote."""
    shutil.copy(source, copy)
    os.utime(copy, (0, 0))
