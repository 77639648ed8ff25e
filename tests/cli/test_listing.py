import subprocess

import pytest

from autolab.cli.workspace.listing import unignored_files
from autolab.common.git import Git
from tests.support.site import write_files


@pytest.mark.parametrize("is_repository", [False, True])
def test_data_folders_are_not_listed_and_their_names_are_not_globs(tmp_path, is_repository):
    kept = ["train.py", "src/data/loader.py", "raw 1/a.py", "database.py"]
    root = write_files(tmp_path / "project", dict.fromkeys([*kept, "data/a/1.jpg", "raw [1]/2.jpg"], ""))
    if is_repository:
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    git = Git(tmp_path / "git", work_tree=root)
    git.create()
    assert sorted(unignored_files(root, git, skipped=["data", "raw [1]"])) == sorted(kept)
