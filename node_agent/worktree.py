"""A slot's work tree. Before each run it holds exactly the commit, what prep made and the links to data."""

import contextlib
import json
import os
import shutil
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

from autolab.common.files import holds_any, is_within, matches
from autolab.common.git import ATTRIBUTES, EMPTY_TREE, Git
from autolab.common.home import write_private

Stamps = dict[str, list[int]]
_FOLDER: list[int] = []


class WorkTree:
    def __init__(self, folder: Path, repository: Git, levels_above: int = 0) -> None:
        """For data at a path such as `../data`, the tree gets that many folders of its own around it."""
        self.folder, self.path = folder, folder.joinpath(*["around"] * levels_above, "tree")
        self.around = [folder / "around"] * bool(levels_above)
        self._prep_record = folder / "prep.json"
        self._git = Git(repository.path, work_tree=self.path, index=folder / "index")
        self._files: list[str] | None = None

    @property
    def surroundings(self) -> list[Path]:
        """What a run reads through its tree: the links beside it, and the objects of its git repository."""
        return [*self.around, self._git.path / "objects"]

    def files(self) -> list[str]:
        """The paths of the files in the commit that is checked out."""
        if self._files is None:
            self._files = self._git.paths("ls-files", "-z")
        return self._files

    def package_folders(self) -> list[Path]:
        """The folders in the tree that prep has installed Python packages into."""
        records = (path for path, _ in self._walk(besides=self._tracked()) if path.endswith(".dist-info"))
        return sorted({(self.path / path).parent for path in records})

    def prep_files(self) -> Stamps:
        """What the latest prep made in this tree. Nothing, while a prep is running."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._prep_record.read_text())["made"])
        return {}

    def changes(self, besides: Sequence[str]) -> tuple[list[str], Stamps]:
        """The commit's files that have been changed or deleted, and the files that the commit does not have."""
        added = {path: stamp for path, stamp in self._walk(besides=self._tracked()) if stamp}
        return self._changed_files(besides), added

    def reset(self, commit: str, prep_key: str, links: Mapping[str, Path]) -> bool:
        """Check out `commit` and delete stray files.

        Returns whether prep's files are intact, so prep can be skipped.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        _remove(self.path / ".git")
        self._check_out(commit)
        tracked, made = self._tracked(), self._made_by_prep(prep_key)
        stamps = dict(self._walk(besides=tracked.difference(made or ())))
        is_prepared = made is not None and all(stamps.get(path) == stamp for path, stamp in made.items())
        kept = made if made and is_prepared else {}
        if not is_prepared:
            self._prep_record.unlink(missing_ok=True)
        for path in stamps:
            if path not in tracked and path not in kept and not _is_bytecode_of(path, kept):
                _remove(self.path / path)
        self._link(links)
        return is_prepared

    def furnish(self, commit: str | None, folders: Sequence[str]) -> None:
        """Add the project's empty folders, and a git repository for scripts that ask for their commit or top folder.

        It borrows the node's objects, so making it takes a few small writes. Whatever a run does to it is thrown away.
        With no commit it has only an empty one, for the agent's commands, which may not read the climb's history.
        """
        assert self._git.index
        for folder in (self.path / each for each in folders):
            if folder.resolve().is_relative_to(self.path.resolve()):
                with contextlib.suppress(FileExistsError, NotADirectoryError):
                    folder.mkdir(parents=True)
        own = self.path / ".git"
        for name in ("refs/heads", "objects/info", "info"):
            (own / name).mkdir(parents=True)
        (own / "HEAD").write_text("ref: refs/heads/main\n")
        (own / "info/attributes").write_text(ATTRIBUTES)
        if commit:
            (own / "objects/info/alternates").write_bytes(bytes(self._git.path / "objects"))
            shutil.copy2(self._git.index, own / "index")
        (own / "refs/heads/main").write_text(commit or Git(own).commit(EMPTY_TREE, None, "Nothing\n"))

    def keep_data(self, links: Mapping[str, Path], data_dir: Path) -> None:
        """If prep replaced a link with a download, move that to the link's target.

        A person's own copy is left alone.
        """
        for path, target in links.items():
            fetched = self.path / path
            is_in_tree = fetched.resolve() == Path(os.path.normpath(self.path.resolve() / path))
            if fetched.exists() and is_in_tree and target.is_relative_to(data_dir):
                _remove(target)
                shutil.move(fetched, target)
        self._link(links)

    def record_prep(self, prep_key: str, links: Sequence[str], folders: Sequence[str] = ()) -> bool:
        """Record the files that prep made. Returns whether it left the tree as it found it."""
        if self._changed_files(besides=links):
            return False  # The next checkout undoes this, so such a prep runs every time.
        made = {path: stamp for path, stamp in self._walk(besides=self._tracked()) if path not in links}
        # Bytecode of the commit's own modules could outlive an edit to them.
        made = {path: stamp for path, stamp in made.items() if "__pycache__" not in path.split("/")}
        write_private(self._prep_record, json.dumps({"key": prep_key, "made": made}))
        return all(holds_any(path, [*links, *folders]) for path in made)

    def restore(self, globs: Sequence[str], links: Mapping[str, Path], prep_key: str) -> None:
        """Undo whatever a run did to protected files: changed them, deleted them, or put others beside them."""
        tracked, made = self._tracked(), self._made_by_prep(prep_key) or {}
        for path, stamp in list(self._walk()):
            is_stray = path not in tracked and matches(path, globs) and not is_within(path, links)
            # Forged bytecode could be loaded in place of a protected module.
            is_bytecode = "__pycache__" in path.split("/") and not _is_bytecode_of(path, made)
            if is_bytecode or (is_stray and made.get(path) != stamp):
                _remove(self.path / path)
        protected = [path for path in self.files() if matches(path, globs) and not is_within(path, links)]
        for path in protected:
            _remove(self.path / path)  # Git trusts a file's size and time, which a run can forge.
        self._git.run("checkout-index", "--force", "-u", "-z", "--stdin", stdin=os.fsencode("\0".join(protected)))
        self._link(links)

    def _check_out(self, commit: str) -> None:
        assert self._git.index
        self._files = None
        self._git.index.with_suffix(".lock").unlink(missing_ok=True)  # Left by a daemon that was killed.
        if self._git.attempt("read-tree", "--reset", "-u", commit).returncode:
            _remove(self.path)
            self._git.index.unlink(missing_ok=True)
            self.path.mkdir()
            self._git.run("read-tree", "--reset", "-u", commit)

    def _changed_files(self, besides: Sequence[str]) -> list[str]:
        self._git.attempt("update-index", "-q", "--refresh")
        return [path for path in self._git.paths("diff-files", "-z", "--name-only") if not is_within(path, besides)]

    def _tracked(self) -> set[str]:
        """The commit's files, and the folders that they are in."""
        files = self.files()
        folders = {path[: path.rfind("/") + 1] for path in files}
        return {*files, *(path[:at] for path in folders for at, character in enumerate(path) if character == "/")}

    def _made_by_prep(self, prep_key: str) -> Stamps | None:
        with contextlib.suppress(FileNotFoundError, ValueError):
            record = json.loads(self._prep_record.read_text())
            return dict(record["made"]) if record["key"] == prep_key else None
        return None

    def _walk(self, folder: str = "", besides: Container[str] = ()) -> Iterator[tuple[str, list[int]]]:
        """Every path, with its size and time. Links are not followed."""
        if not os.access(place := self.path / folder, os.R_OK | os.W_OK | os.X_OK):
            place.chmod(0o755)
        for entry in list(os.scandir(place)):
            path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
            if path == ".git":
                continue
            if path not in besides:
                stat = entry.stat(follow_symlinks=False)
                yield path, _FOLDER if is_folder else [stat.st_size, stat.st_mtime_ns]
            if is_folder:
                yield from self._walk(f"{path}/", besides)

    def _link(self, links: Mapping[str, Path]) -> None:
        for path, target in links.items():
            link, top = (
                Path(os.path.normpath(self.path / path)),
                self.around[0] if path.startswith("../") else self.path,
            )
            if not link.parent.resolve().is_relative_to(top.resolve()):
                continue  # The commit's own link, or another of these, already leads out of the tree.
            _remove(link)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)


def _is_bytecode_of(path: str, made: Stamps) -> bool:
    """Whether a path is bytecode inside a folder that prep made, such as a venv, where it is safe to keep."""
    folder, found, _ = path.partition("/__pycache__")
    return bool(found) and folder in made


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
