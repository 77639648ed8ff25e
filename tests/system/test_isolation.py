"""Real climbs on projects that are set up the usual way."""

import pytest

from tests.support.pythons import Python, pyproject
from tests.support.site import Folder

GOAL = ("-y", "--autogen", "off", "--objective", "minimize val_loss")
TRAIN = (
    "import os, random\n"
    "import heavy\n"
    "from my_net.model import loss\n"
    "def main():\n"
    "    noise = random.Random(os.environ['AUTOLAB_SEED']).gauss(0, 0.01)\n"
    "    print(f'val_loss: {loss() * heavy.VERSION + noise:.5f}')\n"
)
PACKAGE = {
    "pyproject.toml": pyproject("heavy"),
    "src/my_net/__init__.py": "",
    "src/my_net/train.py": TRAIN,
    "src/my_net/model.py": "def loss(): return 2.26",
    ".gitignore": "*.egg-info",
}


def verdict(folder, files):
    return folder.write(files).json("submit", "--wait", "-m", "An edit")


@pytest.mark.parametrize(
    ("kind", "prep"),
    [
        ("pip", "pip"),
        pytest.param("uv", "uv pip", marks=pytest.mark.slow),
        pytest.param("conda", "python -m pip", marks=pytest.mark.slow),
    ],
)
def test_an_editable_package_with_a_new_dependency_climbs_on_two_slots(folder, tmp_path, wheelhouse, kind, prep):
    project, python = Folder(folder.site, tmp_path / kind).write(PACKAGE), Python(kind, tmp_path / "e/env", wheelhouse)
    python.install("-e", project.path)
    before = python.contents()
    project("init", *GOAL, "--run", "my-train", "--prep", f"{prep} install -e .", "--repeats", "3", "--start")
    folder.site.spawn("serve", "--name", kind, "--gpus", "none", "--slots", "2", cwd=project.path, **python.variables)
    project.status_when(lambda status: status["counts"]["running"] == 0 and status["best_runs"] == 3)

    with_extra = "import extra\ndef loss(): return 0.53"
    job = verdict(project, {"pyproject.toml": pyproject("heavy", "extra==1"), "src/my_net/model.py": with_extra})
    assert (job["status"], job["score"]) == ("merged", pytest.approx(0.53, abs=0.05))
    assert project.get("status/")["baseline"] == pytest.approx(2.26, abs=0.05)
    assert project.json("show", job["id"])["packages"] == [{"name": "extra", "main": None, "this": "1"}]
    assert "extra 1 added" in project("show", job["id"])

    job = verdict(project, {"pyproject.toml": pyproject("heavy==2", "extra==1")})
    assert (job["status"], job["score"]) == ("discarded", pytest.approx(1.06, abs=0.05))
    check = project.json("check")
    assert (check["score"], check["warnings"]) == (pytest.approx(0.53, abs=0.05), [])
    assert (check["interpreter"], check["packages"]["heavy"]) == (python.python, "1")
    assert python.contents() == before
    project("stop")


def test_a_cache_under_data_is_named_until_it_is_kept_to_its_commit(folder):
    script = (
        "import pathlib\n"
        "cache = pathlib.Path('data/cache.txt')\n"
        "if not cache.exists():\n"
        "    cache.write_text(str(float(open('data/raw.txt').read()) * {}))\n"
        "print(f'val_loss: {{float(cache.read_text()):.4f}}')\n"
    )
    folder.write({"train.py": script.format(1), "data/raw.txt": "2"})
    folder("init", *GOAL, "--run", "python train.py", "--data", "data")
    folder.serve()
    folder.status_when(lambda status: status["nodes"])
    assert "Runs write data/cache.txt under --data" in folder.site.attempt("check", cwd=folder.path).stderr
    folder("start")
    hidden = verdict(folder, {"train.py": script.format(0.5)})
    assert (hidden["status"], hidden["score"]) == ("discarded", 2)
    assert "It may have reused data/cache.txt" in hidden["result"]
    assert any("data/cache.txt" in warning for warning in folder.get("status/")["warnings"])

    folder("settings", "--cache", "data/cache.txt")
    job = folder.json("wait", folder.json("retry", hidden["id"])["id"])
    assert (job["status"], job["score"]) == ("merged", 1)
    assert not any("data/cache.txt" in text for text in (job["result"], *folder.get("status/")["warnings"]))


def test_check_and_the_baseline_say_what_cannot_be_isolated(folder):
    folder("init", *GOAL, "--run", f'python "{folder.path}/train.py"', "--repeats", "1")
    folder.serve()
    folder.status_when(lambda status: status["nodes"])
    warning = f"A command names {folder.path}/train.py, outside the run's own tree"
    assert warning in folder.site.attempt("check", cwd=folder.path).stderr
    folder("start")
    folder.status_when(lambda status: status["best"] is not None)
    assert warning in folder.json("wait", folder.json("log")[0]["id"])["result"]
