"""Changing code with no workspace: one file's text, or all the files from an archive.

Each change is made to the revision that the person started from, and then merged with what main has got since.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import IO

from autolab.climbs.core import storage, uploads
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked
from autolab.climbs.experiments import rebase
from autolab.climbs.experiments.actions import submissions
from autolab.climbs.git import bundles, typed_text
from autolab.climbs.models import Climb, Job, Revision, Role, User
from autolab.climbs.settings import archives
from autolab.climbs.settings.actions import code
from autolab.common.errors import Refused
from autolab.common.files import check_sizes, holds_any, is_safe_path, is_within
from autolab.common.git import EXECUTABLE, FILE, SYMLINK
from autolab.common.selection import Selection, select


def with_text(user: User, climb: Climb, start: Revision, path: str, text: str) -> str:
    """The revision's tree, with this text as a file. A file that exists keeps its mode, encoding and line endings."""
    require_role(user, climb, Role.RESEARCHER)
    repository = climb.repository
    files = repository.entries(start.tree)
    original = repository.read_blob(files[path].blob) if path in files else b""
    if path in files and (files[path].mode == SYMLINK or typed_text.text_of(original) is None):
        raise Refused(f"{path} is not a text file, so it cannot be edited here.")
    if path not in files:
        _check_new_path(path, list(files))
    content = typed_text.saved(text, original)
    _check_would_be_uploaded(climb, path, content, is_known=path in files)
    storage.require_room(climb.owner, len(content))
    tree = repository.tree_with_files(start.tree, {path: content})
    with locked(climb.id):
        storage.add(climb.id, "code_bytes", len(content))
    sizes = {name: entry.size for name, entry in repository.entries(tree).items()}
    if path not in sizes:
        raise Refused(f"Git cannot store a file that is called {path}.")
    check_sizes(sizes)
    return tree


def _check_new_path(path: str, files: list[str]) -> None:
    if not is_safe_path(path) or not path.isprintable():
        raise Refused("Give the file a path inside the project, such as configs/small.yaml.")
    bundles.check_length(path)
    if is_within(path, files) or holds_any(path, files):
        raise Refused(f"{path} cannot be created, because a file and a folder would share a name.")


def _check_would_be_uploaded(climb: Climb, path: str, content: bytes, *, is_known: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="autolab-") as root:
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        Path(root, path).write_bytes(content)
        selection = select(Path(root), [path], climb.exclude, [*climb.data, *climb.cache], [path] * is_known)
    if path not in selection.sizes:
        if why := selection.left_out.get(path):
            raise Refused(f"{path} cannot be stored ({why}). Give runs their secrets under Settings > Secrets.")
        raise Refused(f"{path} cannot be stored: it is excluded, or is among the data or the caches.")


def from_archive(user: User, climb: Climb, start: Revision, archive: IO[bytes]) -> tuple[str, Selection]:
    """The archive as a tree. Files stay executable, since many programs that make archives lose that."""
    require_role(user, climb, Role.RESEARCHER)
    repository = climb.repository
    known = repository.entries(start.tree)
    upload, selection = archives.upload(user, archive, climb.exclude, [*climb.data, *climb.cache], known)
    with uploads.taken(user, upload, climb) as bundle:
        tree = repository.receive(bundle)
    executables = {
        path: entry._replace(mode=EXECUTABLE)
        for path, entry in repository.entries(tree).items()
        if entry.mode == FILE and path in known and known[path].mode == EXECUTABLE
    }
    return repository.tree_with(tree, executables), selection


def submit(user: User, climb: Climb, start: Revision, tree: str, submission: submissions.Submission) -> Job:
    """Queue the change from `start` to `tree`. Raises Conflict if `start` was main, and those lines changed since."""
    if start.became_main_at:
        start, tree = climb.main, _on_main(climb, start, tree)
    if tree == start.tree and not (submission.run_command or submission.prep_command):
        raise Refused("No file has changed.")
    return submissions.submit(user, climb, replace(submission, tree=tree, parent=start.commit))


def save_as_start(user: User, climb: Climb, start: Revision, tree: str) -> Climb:
    """Make the change to the code that the climb will start from. Raises Conflict."""
    require_role(user, climb, Role.ADMIN)
    if climb.status != Climb.Status.SETTING_UP:
        raise Refused("The climb has started, so main now moves only by experiment. Queue this as one.")
    return code.push_tree(user, climb, _on_main(climb, start, tree), climb.main.commit)


def _on_main(climb: Climb, start: Revision, tree: str) -> str:
    return rebase.apply_change(climb.repository, start.draft, replace(start.draft, tree=tree), climb.main.draft).tree
