"""A project inside a team's own repository, from `init` to a branch."""

import hashlib
import os
import re
import subprocess

import pytest

from tests.support.programs import needs, trackers_environment
from tests.support.pythons import Python, pyproject
from tests.support.site import Folder, write_files
from tests.support.waiting import eventually

GOAL = ("-y", "--autogen", "off", "--objective", "minimize val_loss")
TRAIN = """import os, random, subprocess
import hydra
from tensorboardX import SummaryWriter
from my_net.model import loss

@hydra.main(config_path="conf", config_name="train", version_base=None)
def main(config):
    subprocess.run(["git", "rev-parse", "HEAD"], check=True)
    score = loss() + config.penalty + float(open("../shared/offset").read())
    score += random.Random(os.environ["AUTOLAB_SEED"]).gauss(0, 0.001)
    writer = SummaryWriter()
    for step in 10, 20, 30:
        writer.add_scalar("val/loss", score + 30 - step, step)
    with open("checkpoints/best.pt", "wb") as file:
        file.write(f"{score:.2f}".encode() * 5_000_000)

main()
"""
PROJECT = {
    "pyproject.toml": pyproject(),
    "train.py": TRAIN,
    "test.py": "print('test_loss:', open('checkpoints/best.pt').read(4))",
    "conf/train.yaml": "penalty: 1.0\n\n\n\nowner: ada\n",
    "src/my_net/__init__.py": "",
    "src/my_net/model.py": "def loss(): return 2.0\n",
}


class Repository:
    def __init__(self, path, files):
        self.path = path
        write_files(path, files)
        self("init", "-qb", "main")
        for name, value in {
            "user.name": "Ada",
            "user.email": "ada@example.org",
            "protocol.file.allow": "always",
        }.items():
            self("config", name, value)

    def __call__(self, *args, stdin=None):
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(["git", *args], cwd=self.path, env=env, input=stdin, text=True).strip()

    def commit(self, files=()):
        write_files(self.path, dict(files))
        self("add", *(files or ["-A"]))
        self("commit", "-qm", "The team's work")
        return self("rev-parse", "HEAD")

    def state(self):
        index = hashlib.sha256((self.path / ".git/index").read_bytes()).hexdigest()
        return index, self("--no-optional-locks", "status", "--short"), self("rev-parse", "HEAD")


def merged(folder, name, files):
    job = folder.write(files).json("submit", "--wait", "--name", name, "-m", f"Try {name}.")
    assert job["status"] == "merged", job["result"]
    return job


def test_a_monorepos_package_with_hydra_and_tensorboard_ends_as_a_branch_that_reproduces(folder, tmp_path, wheelhouse):
    files = {f"projects/net/{path}": text for path, text in PROJECT.items()} | {"projects/shared/offset": "0.5"}
    git = Repository(tmp_path / "mono", files | {".gitignore": "*.egg-info\n*.pt\nruns\noutputs\n__pycache__\n"})
    git.commit()
    project, python = Folder(folder.site, git.path / "projects/net"), Python("pip", tmp_path / "e/env", wheelhouse)
    (project.path / "checkpoints").mkdir()
    python.install("-e", project.path)
    (site,), (libraries,) = (
        list(each.glob("lib/*/site-packages")) for each in (tmp_path / "e/env", trackers_environment())
    )
    (site / "libraries.pth").write_text(str(libraries))
    flags = ["--data", "../shared", "--keep", "*.pt", "--final", "python test.py", "--repeats", "2"]
    project("init", *GOAL, "--run", "python train.py", *flags, "--start")
    folder.site.spawn("serve", "--name", "team", "--gpus", "none", "--slots", "2", cwd=project.path, **python.variables)
    merged(project, "A better model", {"src/my_net/model.py": "def loss(): return 1.0\n"})

    git("stash", "-q")
    upstream = git.commit({"projects/net/conf/train.yaml": "penalty: 0.8\n\n\n\nowner: bo\n", "README": "Elsewhere."})
    assert project.json("sync")["files"] == ["conf/train.yaml"]
    project.status_when(lambda status: status["baseline"] == status["best"] == pytest.approx(2.3, abs=0.01))
    project("checkout", "main", "--force")
    merged(project, "Less penalty", {"conf/train.yaml": "penalty: 0.1\n\n\n\nowner: bo\n"})

    eventually(lambda: [each["place"] for each in project.get("main/artifacts/")] == ["server"])
    (model,) = project.get("main/artifacts/")
    write_files(tmp_path / "got", {f"checkpoints/.{model['id']}.part": "part"})
    project("artifacts", "main", "--get", tmp_path / "got")
    assert (tmp_path / "got/checkpoints/best.pt").read_bytes() == b"part" + b"1.60" * 4_999_999
    assert re.search(r"test_loss +3.3 ± 0 +1.6 ± 0", project("final"))

    before, branch = git.state(), project.json("branch")
    assert (git.state(), branch["base"], project.json("branch")) == (before, upstream, branch)
    log = git("log", "--format=%an: %s", "--name-only", f"main..{branch['branch']}").split("\n")
    assert list(filter(None, log)) == [
        *(
            "Ada: Less penalty",
            "projects/net/conf/train.yaml",
            "Ada: A better model",
            "projects/net/src/my_net/model.py",
        )
    ]
    assert re.search(r"Gain in val_loss: 0.(7|69)", git("log", "-1", branch["branch"]))
    git("checkout", "-q", ".")
    git("merge", "-q", "--ff-only", branch["branch"])
    line = re.search(r"autolab checkout main && (.*)", project("report"))[1]
    subprocess.run(line, shell=True, cwd=project.path, env=os.environ | python.variables, check=True)
    assert (project.path / "checkpoints/best.pt").read_bytes()[:4] == b"1.60"
    assert project.json("sync")["files"] == []
    assert "nothing to put on a branch" in project.error("branch", "again")
    project("stop")


@pytest.mark.slow
def test_edits_before_the_start_in_a_submodule_and_in_lfs_all_reach_the_repository(folder, tmp_path):
    needs("git-lfs")
    library = Repository(tmp_path / "library", {"b.sh": "B=2\n"})
    library.commit()
    train = ". ./a.sh; . lib/b.sh; . ./c.bin; echo val_loss: $((A + B + C))\n"
    git = Repository(tmp_path / "main", {"train.sh": train, "a.sh": "A=2\n", "c.bin": "C=2\n"})
    git("lfs", "install", "--local")
    git("lfs", "track", "*.bin")
    for name in ("lib", "unused"):
        git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.path), name)
    git.commit()
    git("submodule", "-q", "deinit", "-f", "unused")
    for name, value in (("user.name", "Ada"), ("user.email", "ada@example.org")):
        git("-C", "lib", "config", name, value)
    project = Folder(folder.site, git.path)
    said = project("init", *GOAL, "--run", "sh train.sh", "--repeats", "1")
    assert ("The submodule unused is not checked out" in said, "Git ignores" in said) == (True, False)
    project.write({"a.sh": "A=3\n"})("push")
    project("start")
    project.serve()
    for name, text in {"a.sh": "A=1\n", "lib/b.sh": "B=1\n", "c.bin": "C=1\n"}.items():
        merged(project, name, {name: text})

    git("-c", "protocol.file.allow=always", "submodule", "-q", "update", "--init", "unused")
    branch = project.json("branch", "gains")
    assert (len(branch["commits"]), branch["submodules"]) == (4, ["lib"])
    assert git("show", "gains:c.bin").startswith("version https://git-lfs")
    assert git("-C", "lib", "show", git("rev-parse", "gains:lib") + ":b.sh") == "B=1"
    patches = project("export", "--format", "patch")
    git("-C", "lib", "checkout", "-q", ".")
    git("checkout", "-q", ".")
    git.commit({"a.sh": "A=3\n"})
    git("am", "-q", stdin=patches)
    assert git("rev-parse", "HEAD^{tree}") == git("rev-parse", "gains^{tree}")

    git("reset", "-q", "--hard", "HEAD~3")
    git.commit({"a.sh": "A=0\n"})
    assert "would undo that work" in project.error("sync", git("commit-tree", "-m", "Unrelated", "HEAD^{tree}"))
    assert "conflict with the climb's changes in a.sh" in project.error("sync")
    assert project.json("sync", "--resolved")["files"] == ["a.sh"]
    project.status_when(lambda status: status["best"] == 2)
    assert "other commits" in project.error("branch", "gains")
    project("branch", "gains", "--force")
    assert (git("show", "gains:a.sh"), git("rev-list", "--count", "HEAD..gains")) == ("A=0", "2")
    project("stop")
