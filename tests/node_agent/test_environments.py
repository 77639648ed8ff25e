"""A run executes its commit's code, in an environment of its own. The installers and environments are real."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from autolab.common.protocol import Ending
from autolab.node_agent import disk
from autolab.node_agent.execution import Execution
from autolab.node_agent.prep import PrepKeys
from tests.support.pythons import Python, pyproject
from tests.support.site import write_files
from tests.support.waiting import eventually

TRAIN = "from my_net.train import main; main()"
PROBE = {
    "probe.py": "import importlib.util as u, heavy; print('loss:', heavy.VERSION + 10 * bool(u.find_spec('extra')))"
}


def package(loss, folder="src/", **options):
    return {
        "pyproject.toml": pyproject(*options.pop("needs", ()), **options),
        f"{folder}my_net/__init__.py": "",
        f"{folder}my_net/model.py": f"LOSS = {loss}\n",
        f"{folder}my_net/train.py": "def main():\n    from my_net.model import LOSS\n    print('loss:', LOSS)\n",
        "scripts/train.py": TRAIN,
    }


def score(node, *args, **fields):
    outcome = node.run(*args, **fields)
    assert outcome.ending == Ending.SCORED, node.latest.log.read_text()
    assert outcome.observations.warnings == []
    return outcome.measurement.score


@pytest.mark.parametrize(
    ("layout", "install"),
    [
        ({}, ["-e"]),
        ({"folder": "", "more": '[tool.setuptools]\npackages = ["my_net"]'}, ["-e"]),
        ({}, ["--config-settings", "editable_mode=strict", "-e"]),
        ({"backend": "hatchling"}, ["-e"]),
        ({}, []),
    ],
    ids=["path file", "finder", "strict", "hatch", "plain"],
)
def test_the_commit_runs_however_the_project_is_installed(node, serve_from, tmp_path, layout, install):
    python, files = serve_from(), package(2.26, **layout)
    python.install(*install, write_files(tmp_path / "live", files))
    edited = package(0.53, **layout)
    commands = ["python scripts/train.py", "my-train", "PYTHONPATH=x my-train", f"'{python.python}' scripts/train.py"]
    assert [score(node, command, edited) for command in commands] == [0.53] * 4

    model, parent = next(path for path in files if path.endswith("model.py")), node.latest.assignment.commit
    del edited[model]
    outcome = node.run("my-train", edited, parent=parent)
    assert (outcome.ending, outcome.detail) == (Ending.CRASHED, "ModuleNotFoundError: No module named 'my_net.model'")


def test_a_pythonpath_that_names_the_workspace_leads_to_the_commit(node, tmp_path, monkeypatch):
    live = write_files(tmp_path / "live", package(2.26))
    inserting = {"insert.py": f"import sys; sys.path.insert(0, '{live}/src'); {TRAIN}"}
    monkeypatch.chdir(live)
    assert score(node, "python insert.py", package(0.53) | inserting) == 0.53
    assert score(node, f"PYTHONPATH={live}/src python scripts/train.py", package(0.53)) == 0.53
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(live / "src"))
    assert [score(node, f"python {flag} scripts/train.py", package(0.53)) for flag in ("", "-S")] == [0.53, 0.53]


def test_a_child_process_without_the_runs_variables_imports_the_commit(node, serve_from, tmp_path):
    serve_from("uv").install("-e", write_files(tmp_path / "live", package(2.26)))
    launch = "import subprocess, sys; subprocess.run([sys.executable, 'scripts/train.py'], env={'RANK': '0'})"
    assert score(node, "python launch.py", package(0.53) | {"launch.py": launch}) == 0.53


def test_pwd_in_a_command_means_the_tree_and_gets_no_warning(node, tmp_path, monkeypatch):
    files = package(0.53) | {"go.py": "print('loss: 1')"}
    monkeypatch.setenv("PWD", str(write_files(tmp_path / "live", files)))
    assert score(node, 'python "$PWD/go.py" --config ${PWD}/pyproject.toml', files) == 1


def test_prep_runs_again_when_a_file_that_its_shell_scripts_name_changes(node):
    files = {
        "prep.sh": "# Then run train.py.\necho Now run train.py\nsh steps/copy.sh",
        "steps/copy.sh": "cp conf/loss.txt made.txt  # See prep.sh.",
        "train.py": "",
    }
    seen = []
    for change in ({"conf/loss.txt": "loss: 1"}, {"train.py": "#"}, {"conf/loss.txt": "loss: 2"}):
        files |= change
        seen += [(score(node, "cat made.txt", files, prep_command="sh prep.sh"), node.latest.stages["prep"].has_begun)]
    assert seen == [(1, True), (1, False), (2, True)]


def test_a_package_that_only_shares_a_folders_name_is_left_alone(node, serve_from):
    serve_from()
    assert score(node, "python probe.py", package(1) | PROBE | {"src/heavy.py": "VERSION = 7"}) == 1


def test_the_persons_own_sitecustomize_still_runs(node, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "own", {"sitecustomize.py": "print('loss: 3')"})))
    assert score(node, "python -c pass") == 3


def test_what_cannot_be_isolated_is_named_with_its_fix(node, tmp_path, monkeypatch, wheelhouse):
    files = package(1) | {"config.txt": "4", "built.py": "from my_net.generated import X; print('loss:', X)"}
    live = write_files(tmp_path / "live", files | {"src/my_net/generated.py": "X = 5"})
    monkeypatch.setenv("PYTHONPATH", str(live / "src"))
    files["reads.py"] = f"print('loss:', open('{live}/config.txt').read())"
    other = Python("pip", tmp_path / "other" / "env", wheelhouse)
    installing = f"{other.python} -m pip install -q --no-index -f {wheelhouse} extra"
    cases = [
        ("python built.py", "", f"The run imports {live}/src/my_net/generated.py, which the commit does not have"),
        ("python reads.py", "", f"The run reads {live}/config.txt, outside its own tree"),
        (f"cd {live} && echo loss: 1", "", f"A command names {live}, outside the run's own tree"),
        ("echo loss: 1", installing, f"Packages are installed into {other.prefix}, which AutoLab cannot isolate"),
    ]
    for command, prep, warning in cases:
        outcome = node.run(command, files, prep_command=prep)
        assert (outcome.ending, len(outcome.observations.warnings)) == (Ending.SCORED, 1)
        assert outcome.observations.warnings[0].startswith(warning)
    [warning] = node.run("python built.py", files, wrap="env -i PATH=/usr/bin:/bin").observations.warnings
    assert warning.startswith("The run's Python did not load")


def test_a_plain_install_by_prep_follows_every_edit_without_being_repeated(node, serve_from):
    serve_from("uv")
    prep = {"prep_command": "uv pip install ."}
    assert score(node, "my-train", package(2.26), **prep) == 2.26
    assert score(node, "my-train", package(0.53), **prep) == 0.53
    assert not node.latest.stages["prep"].has_begun


def test_a_plain_install_with_generated_files_is_repeated_for_each_commit(node, serve_from):
    serve_from("uv")
    setup = (
        "import pathlib, setuptools\n"
        "folder = pathlib.Path('src/my_net')\n"
        "(folder / 'model.py').write_text('LOSS = ' + (folder / 'loss.txt').read_text())\n"
        "setuptools.setup()\n"
    )
    files = {path: text for path, text in package(0).items() if "model" not in path} | {"setup.py": setup}
    versions = (files | {"src/my_net/loss.txt": loss} for loss in ("2.26", "0.53"))
    assert [score(node, "my-train", each, prep_command="uv pip install .") for each in versions] == [2.26, 0.53]


@pytest.mark.parametrize(("kind", "installer"), [("pip", "pip install --user"), ("uv", "uv pip install --system")])
def test_an_experiments_packages_reach_neither_main_nor_the_base(node, serve_from, kind, installer):
    python = serve_from(kind)
    before, prep = python.contents(), {"prep_command": f"{installer} -r requirements.txt"}
    main, changed = (PROBE | {"requirements.txt": text} for text in ("heavy", "heavy==2\nextra==1"))
    assert score(node, "python probe.py", main, **prep) == 1
    assert list(node.latest.slot.layer.folder.rglob("heavy*.py")) == []
    outcome = node.run("python probe.py; PYTHONPATH= heavy-run", changed, **prep)
    assert (outcome.measurement.score, outcome.interpreter) == (12, python.python)
    assert {"heavy": "2", "extra": "1"}.items() <= outcome.observations.environment["packages"].items()
    for slot, files, expected in ((0, main, 1), (1, changed, 12)):
        assert score(node, "python probe.py", files, slot, **prep) == expected
        assert not node.latest.stages["prep"].has_begun
    assert python.contents() == before


def test_uv_sync_gives_the_run_the_commits_dependencies(node, serve_from, tmp_path):
    main, changed = (package(1, needs=needs) | PROBE for needs in (["heavy==1"], ["heavy==2", "extra"]))
    python = serve_from("uv", write_files(tmp_path / "live", main) / ".venv")
    before = python.contents()
    assert [score(node, "python probe.py", files, prep_command="uv sync") for files in (changed, main)] == [12, 1]
    outcome = node.run("PYTHONPATH= uv run probe.py", changed, prep_command="uv sync")
    assert outcome.observations.environment["packages"] == {"extra": "2", "heavy": "2", "my-net": "1.0"}
    assert python.contents() == before
    [warning] = node.run("python probe.py", main, prep_command="uv venv other").observations.warnings
    assert warning.startswith("Prep makes the environment other, but the run does not use it")


def test_a_project_that_computes_its_name_and_copies_its_scripts_is_recognized(node, serve_from, tmp_path):
    def files(loss):
        setup = "import setuptools; setuptools.setup(name='-'.join(['my', 'net']), scripts=['bin/go'])"
        script = f"#!/usr/bin/env python\nfrom my_net.model import LOSS\nprint('loss:', LOSS + {loss})"
        sources = {path: text for path, text in package(loss).items() if path != "pyproject.toml"}
        return sources | {"setup.py": setup, "bin/go": script}

    python = serve_from("uv")
    python.run("uv", "build", "--wheel", write_files(tmp_path / "live", files(2)))
    python.install(*tmp_path.glob("live/dist/*.whl"))
    assert score(node, "go", files(0.5)) == 1


def test_a_command_of_the_base_sees_what_prep_installed(node, serve_from):
    python = serve_from("uv")
    command = f"PYTHONPATH= heavy-run && '{python.prefix}/bin/heavy-run'"
    assert node.output(command, prep_command="uv pip install -q extra==2") == ["extra", "2"] * 2


def test_what_a_run_installs_is_gone_before_the_next(node, serve_from):
    python = serve_from()
    before = python.contents()
    assert score(node, f". '{python.prefix}/bin/activate'; pip install extra && python probe.py", PROBE) == 11
    assert score(node, "python probe.py", PROBE) == 1
    assert python.contents() == before


def test_a_change_to_the_base_reaches_the_next_run(node, serve_from):
    python = serve_from("uv")
    assert score(node, "python probe.py", PROBE, prep_command="uv pip install heavy") == 1
    python.run("uv", "pip", "uninstall", "heavy")
    assert score(node, "python probe.py", PROBE, prep_command="uv pip install heavy") == 2


def test_conda_installs_into_the_layer_and_only_what_the_base_lacks(node, serve_from):
    python = serve_from("conda")
    before = python.contents()
    files = {"use.py": "import yaml; print('loss:', yaml.CSafeLoader('3').get_single_data())"}
    assert score(node, "python use.py", files, prep_command="micromamba install -y -c conda-forge pyyaml") == 3
    assert not list(node.latest.slot.layer.folder.rglob("os.py"))
    assert node.run("python use.py", files).ending == Ending.CRASHED
    outcome = node.run("true", prep_command=f"micromamba create -y -p '{python.prefix}' -c conda-forge zlib")
    assert (outcome.ending, "may not replace" in outcome.detail) == (Ending.PREP_FAILED, True)
    assert python.contents() == before


def test_slots_with_other_dependencies_do_not_wait_and_each_has_its_own_code(node, serve_from, tmp_path):
    serve_from("uv")
    prep, begun, gate = {"prep_command": "uv pip install -e ."}, tmp_path / "begun", tmp_path / "gate"
    waiting = f"touch {begun}; until [ -e {gate} ]; do sleep 0.05; done; my-train"
    with ThreadPoolExecutor() as pool:
        main = pool.submit(node.execution(waiting, package(2.26), 0, **prep).execute)
        try:
            eventually(begun.exists)
            assert score(node, "my-train", package(0.53, needs=["extra"]), 1, **prep) == 0.53
            assert score(node, "my-train", package(0.9), 1, **prep) == 0.9
        finally:
            gate.touch()
        assert main.result().measurement.score == 2.26
    assert len(list(node.latest.slot.environment.layers.iterdir())) == 2


def test_two_slots_install_the_same_dependencies_once(node, serve_from):
    serve_from("uv")
    both = [node.execution("python probe.py", PROBE, slot, prep_command="uv pip install extra") for slot in (0, 1)]
    with ThreadPoolExecutor() as pool:
        assert [outcome.measurement.score for outcome in pool.map(Execution.execute, both)] == [11, 11]
    assert sorted(execution.stages["prep"].has_begun for execution in both) == [False, True]


def test_a_prep_that_fails_leaves_nothing_installed(node, serve_from, tmp_path):
    serve_from("uv")
    prep = {"prep_command": f"test -e {tmp_path}/mended || (uv pip install extra; false)"}
    assert node.run("true", **prep).ending == Ending.PREP_FAILED
    (tmp_path / "mended").touch()
    assert score(node, "python probe.py", PROBE, **prep) == 1


def test_a_restarted_daemon_finishes_the_layer_that_was_being_built(node, serve_from, tmp_path):
    serve_from("uv")
    prep = f"uv pip install extra; until [ -e {tmp_path}/gate ]; do sleep 0.05; done"
    first = node.execution("python probe.py", PROBE, prep_command=prep)
    keys = PrepKeys.of(prep, node.git.entries(first.assignment.commit), {}, node.git.read_blob)
    first.slot.await_layer(layer := first.slot.choose_layer(keys), first.aborted)
    first.slot.clear_for_prep(keys, layer)
    first.launcher.begin("prep", first.stages["prep"], prep, 60)
    assert not layer.try_to_claim(tmp_path / "another run")
    (tmp_path / "gate").touch()
    adopted = Execution(node.layout, first.log.parent, first.assignment, 0, threading.Event())
    assert adopted.execute().measurement.score == 11
    assert score(node, "python probe.py", PROBE, prep_command=prep) == 11
    assert not node.latest.stages["prep"].has_begun


def test_prep_runs_again_when_a_module_that_it_imports_changes(node):
    files = {"prepare.py": "import tokens; open('data/n', 'w').write(str(tokens.N))", "model.py": ""}
    prep, seen = {"prep_command": "python prepare.py", "data": ["data"]}, []
    for change in ({"tokens.py": "N = 1"}, {"model.py": "#"}, {"tokens.py": "N = 2"}, {"tokens.py": "N = 1"}):
        files |= change
        seen += [(score(node, "echo loss: $(cat data/n)", files, **prep), node.latest.stages["prep"].has_begun)]
    assert seen == [(1, True), (1, False), (2, True), (1, True)]


def test_a_confined_run_gets_its_layer_and_cannot_change_it(confined, serve_from):
    serve_from("pip", Path.home() / "env" / "env")
    shutil.copy(Path(os.environ["PIP_FIND_LINKS"], "extra-1-py3-none-any.whl"), Path.home())
    options = {"wrap": "bubblewrap", "prep_command": "pip install ~/extra-1-py3-none-any.whl"}
    assert score(confined, "python probe.py", PROBE, **options) == 11
    changing = {"change.py": "import extra; open(extra.__file__, 'w')"}
    assert "Read-only" in confined.run("python change.py", changing, **options).detail


def test_only_the_latest_layers_are_kept_and_none_that_is_in_use_goes(node, monkeypatch):
    monkeypatch.setattr(disk, "MOST_KEPT", 1)
    slots = []
    for number in range(3):
        node.run("true", prep_command=f"echo {number}")
        os.utime(node.latest.slot.layer.folder, (number, number))
        slots.append(node.latest.slot)
    disk.trim(node.layout.root, slots[0].folders_in_use)
    assert [slot.layer.folder.exists() for slot in slots] == [True, False, True]
    disk.remove_unused(node.layout.root, slots[0].folders_in_use)
    assert [slot.layer.folder.exists() for slot in slots] == [True, False, False]
    assert node.output("true", prep_command="echo 2") == ["2"]
