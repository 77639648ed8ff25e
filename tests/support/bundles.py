"""What `autolab submit` would upload for these files."""

import tempfile
from functools import lru_cache
from pathlib import Path

from autolab.common import protocol
from autolab.common.git import EMPTY_TREE, FILE, Entry, Git


def bundle_of(files):
    return _bundle_of(tuple(files.items()))


@lru_cache(maxsize=200)  # Many tests submit the same edit, and a bundle takes a dozen calls of git.
def _bundle_of(files):
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder, "git"))
        git.create()
        blobs = {path: text if isinstance(text, bytes) else text.encode() for path, text in files}
        written = {blob: git.write_blob(blob) for blob in set(blobs.values())}
        tree = git.tree_with(EMPTY_TREE, {path: Entry(FILE, written[blob]) for path, blob in blobs.items()})
        git.run("update-ref", protocol.UPLOAD_REF, git.commit(tree, None, "Upload"))
        return git.run("bundle", "create", "-", protocol.UPLOAD_REF)
