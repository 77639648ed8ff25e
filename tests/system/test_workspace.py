"""Files on their way between a person's folder and the server."""

import shutil
import subprocess

import pytest

from tests.support.site import GOAL, PROJECT, Folder, write_files

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n-----END OPENSSH PRIVATE KEY-----\n"


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "First")


def contents(folder):
    return {
        str(path.relative_to(folder)): str(path.readlink())
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in folder.rglob("*")
        if (path.is_file() or path.is_symlink()) and ".autolab" not in path.parts
    }


def clone_of(folder):
    copy = folder.path.with_name("copy")
    folder.site("clone", folder.json("status")["project"], copy)
    return Folder(folder.site, copy)


def test_files_arrive_as_they_were_in_a_clone_and_on_a_node(folder):
    script = '#!/bin/sh\ncat "mes données/résumé 1.txt" link | od -c\necho val_loss: 1\n'
    awkward = {
        "mes données/résumé 1.txt": b"a\r\nb\n",
        "-dash*.txt": "x",
        "blob": bytes(range(256)),
        "run me.sh": script,
    }
    folder.write(awkward | {".gitattributes": "* text=auto eol=lf ident\n"})
    (folder.path / "run me.sh").chmod(0o755)
    (folder.path / "link").symlink_to("mes données/résumé 1.txt")
    folder("init", "-y", "--objective", "minimize val_loss", "--run", "'./run me.sh'")
    assert contents(clone_of(folder).path) == contents(folder.path)
    assert folder("diff") == ""

    folder.serve()
    folder.status_when(lambda status: status["nodes"])
    assert folder("logs", folder.json("check")["id"]).count("a  \\r  \\n   b  \\n") == 2


@pytest.mark.parametrize("has_git", [True, False], ids=["in a repository", "in a plain folder"])
def test_what_should_stay_behind_does(folder, has_git):
    kept = {".gitignore": "*.pt\n", ".env.example": "KEY=\n", "sizes.env": "WIDTH=4\n", "model/.gitignore": "out/\n"}
    folder.write(
        kept
        | {
            "best.pt": "",
            "model/out/x": "",
            ".env": "",
            "prod.env": "API_KEY=1",
            "deploy/key": KEY,
            "__pycache__/a.pyc": "",
        }
    )
    folder.write({"myenv/pyvenv.cfg": "", "myenv/lib/x.py": "", "runs/1.log": "", "sets/big.csv": ""})
    if has_git:
        commit_all(folder.path)
    made = folder.json("init", "-y", *GOAL, "--exclude", "*.log", "--data", "./sets/")
    assert set(contents(clone_of(folder).path)) == set(made["files"]) == {*PROJECT, *kept}
    assert set(made["left_out"]) == {".env", "prod.env", "deploy/key", "myenv/"}


def test_a_submodule_uploads_as_plain_files_and_the_persons_git_is_never_touched(folder):
    library = Folder(folder.site, folder.path.with_name("library")).write({"lib.py": "x = 1\n", ".gitignore": "*.o\n"})
    commit_all(library.path)
    commit_all(folder.path)
    git(folder.path, "submodule", "add", "-q", library.path, "vendor/lib")
    folder.write({"vendor/lib/built.o": ""})
    status = git(folder.path, "status", "--short")
    before = contents(folder.path / ".git")

    folder("init", "-y", *GOAL)
    folder.write({"vendor/lib/lib.py": "x = 2\n"}).json("submit")
    folder("checkout", "main")
    assert contents(folder.path / ".git") == before
    assert git(folder.path, "status", "--short") == status
    assert {path for path in contents(clone_of(folder).path) if "vendor" in path} == {
        "vendor/lib/lib.py",
        "vendor/lib/.gitignore",
    }


def test_an_oversized_file_or_an_lfs_pointer_is_refused_by_name_and_leaves_nothing(folder):
    with (folder.path / "weights.bin").open("wb") as file:
        file.truncate(50 * 1024**3)
    error = folder.error("init", "-y", *GOAL)
    assert all(words in error for words in ("weights.bin", "20 MB", "--exclude", "--data"))
    folder.write({"table.h5": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"})
    assert "table.h5 is a Git LFS pointer" in folder.error("init", "-y", *GOAL, "--exclude", "*.bin")
    assert not (folder.path / ".autolab").exists()

    folder("init", "-y", *GOAL, "--exclude", "*.bin", "--exclude", "*.h5")
    (folder.path / "weights.bin").rename(folder.path / "weights.pt")
    assert "weights.pt" in folder.error("submit")


def test_a_tuned_name_that_is_not_in_the_file_is_refused_and_no_climb_is_made(folder):
    error = folder.error("init", "-y", *GOAL, "--name", "mistyped", "--tune", "config.py:RAET=0..5")
    assert all(words in error for words in ("RAET", "config.py", "RATE"))
    assert not (folder.path / ".autolab").exists()
    assert "mistyped" not in folder("projects")


def test_submit_moves_the_workspace_only_with_locked_code(workspace):
    workspace.write({"config.py": "RATE = 2.0\n"})
    assert "+RATE = 2.0" in workspace.site("diff", cwd=workspace.path / "model")
    workspace("submit", "--soft")
    assert workspace.json("submit", "--no-code", "-m", "An idea.")["commit"] is None
    assert workspace.json("diff")["files"] == ["config.py"]

    job = workspace.write({"config.py": "RATE = 2.5\n"}).json("submit", "--name", "Mine")
    assert workspace("diff") == ""
    assert workspace.json("status")["experiment"]["id"] == job["id"]
    assert "config.py | 2 +-" in workspace("diff", job["id"], "--stat")


def test_checkout_never_loses_an_edit_or_an_ignored_file_without_force(workspace):
    job = workspace.write({"new/notes.txt": "theirs", "config.py": "RATE = 2.0\n"}).json("submit")
    workspace.write({"scratch.py": "mine"})
    assert "scratch.py" in workspace.error("checkout", "main")
    assert workspace.read("scratch.py") == "mine"
    workspace("checkout", "main", "--force")
    assert set(contents(workspace.path)) == {*PROJECT, "scratch.py"}
    (workspace.path / "scratch.py").unlink()

    workspace.write({"new/.gitignore": "*", "new/notes.txt": "precious"})
    assert "overwrite your ignored new/notes.txt" in workspace.error("checkout", job["id"])
    assert (workspace.read("new/notes.txt"), workspace.read("config.py")) == ("precious", "RATE = 1.0\n")


def test_pull_brings_edits_along_and_refuses_a_conflict(workspace):
    clone = clone_of(workspace)
    workspace.serve()
    workspace("start")
    workspace.write({"config.py": "RATE = 2.0\n"})("submit", "--wait")

    clone.write({"config.py": "RATE = 9.0\n", "model/layers.py": "WIDTH = 9\n"})
    assert "conflict with main in config.py" in clone.error("pull")
    assert clone.read("config.py") == "RATE = 9.0\n"
    clone.write({"config.py": PROJECT["config.py"]})("pull")
    assert (clone.read("config.py"), clone.json("diff")["files"]) == ("RATE = 2.0\n", ["model/layers.py"])


def test_plain_git_can_clone_with_a_token_as_the_password(workspace):
    token, project = workspace.json("token", "create", "--name", "git")["token"], workspace.json("status")["project"]
    url = workspace.site.url.replace("//", f"//me:{token}@")
    git(workspace.path.parent, "-c", "credential.helper=", "clone", "-q", f"{url}/git/{project}.git", "plain")
    assert (workspace.path.parent / "plain" / "config.py").read_text() == PROJECT["config.py"]


def test_what_the_climb_lacks_is_pointed_out_before_it_starts(folder):
    folder.write({".gitignore": "sets/\nenv/\n", "sets/a.csv": "", "env/pyvenv.cfg": ""})
    assert "Git ignores sets/. " in folder("init", "-y", "--autogen", "off", *GOAL)
    folder.write({"notes.txt": "Mended."})
    assert "your edits in notes.txt. `autolab push`" in folder.site.attempt("check", cwd=folder.path).stderr
    assert folder.json("push")["files"] == ["notes.txt"]
    assert folder("diff") == ""
    assert "your copy of sets" in folder.site.attempt("settings", "--data", "sets", cwd=folder.path).stderr


def test_init_says_what_it_does_with_an_empty_folder_a_compiled_program_and_data_beside_the_project(folder):
    write_files(folder.path.with_name("beside"), {"n.txt": "0.375"})
    (folder.path / "out/checkpoints").mkdir(parents=True)
    shutil.copy("/bin/true", folder.path / "solver")
    run = "touch out/checkpoints/last && echo val_loss: $(cat ../beside/n.txt)"
    done = folder.site.attempt(
        "init", "-y", "--autogen", "off", *GOAL, "--run", run, "--data", "../beside", cwd=folder.path
    )
    assert ("the empty out/checkpoints" in done.stdout, "Git ignores" in done.stdout) == (True, False)
    assert "solver is compiled" in done.stderr
    folder.serve()
    folder.status_when(lambda status: status["nodes"])
    assert folder.json("check")["score"] == 0.375
