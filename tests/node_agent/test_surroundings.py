"""What ordinary scripts expect around them: git, empty folders, data beside the project, a port and a wide terminal."""

import sys
from dataclasses import replace

import pytest

from autolab.common.protocol import Ending
from autolab.node_agent import kept_files
from autolab.node_agent.masking import Masker

ASKS_GIT = "git rev-parse HEAD --show-toplevel; git branch --show-current; git status --short; git log --format=%s"


@pytest.mark.parametrize("wrap", ["", "bubblewrap"])
def test_a_script_can_ask_git_write_into_an_empty_folder_and_open_data_beside_it(request, tmp_path, wrap):
    node = request.getfixturevalue("confined" if wrap else "node")
    (own := node.layout.root.parent / "own").mkdir(parents=True)
    (own / "n.txt").write_text("0.375")
    node.layout = replace(node.layout, local_data={("o/c", "../../data"): own})
    fields = {"folders": ["out/checkpoints"], "data": ["../../data"], "wrap": wrap}
    command = f"{ASKS_GIT}; touch out/checkpoints/last; echo loss: $(cat ../../data/n.txt); git rm -qf a.py; git tag x"
    for _ in range(2):
        assert node.run(command, {"a.py": ""}, **fields).measurement.score == 0.375
        seen = node.latest.log.read_text().splitlines()
        assert seen[:4] == [node.latest.assignment.commit, str(node.latest.tree.path), "main", "Test"]


def test_data_beside_the_project_that_prep_fetches_lasts(node):
    fields = {"data": ["../data"], "prep_command": "echo 0.5 > ../data/n"}
    assert [node.run("echo loss: $(cat ../data/n)", slot=n, **fields).measurement.score for n in (0, 1)] == [0.5, 0.5]


def test_each_run_has_a_port_of_its_own_which_deepspeed_uses_too(node):
    files = {"deepspeed/__init__.py": "", "deepspeed/constants.py": "TORCH_DISTRIBUTED_DEFAULT_PORT = 29500"}
    ask = "python3 -c 'from deepspeed.constants import *; print(TORCH_DISTRIBUTED_DEFAULT_PORT)'"
    ports = node.output(f"echo $MASTER_PORT $PET_MASTER_PORT; {ask}", files)
    assert (len(ports), len(set(ports)), "29500" in ports) == (3, 1, False)
    assert node.run("echo 'DistNetworkError: code: -98, name: EADDRINUSE'; exit 1").ending == Ending.MACHINE_FAULT


def test_rich_does_not_wrap_a_metric_away_from_its_value(node):
    script = "import rich; rich.print('Epoch 9/9 ' + 'x' * 55 + ' val_accuracy: 0.987')"
    outcome = node.run(f"{sys.executable} t.py", {"t.py": script}, metric="val_accuracy")
    assert outcome.measurement.score == 0.987


@pytest.mark.parametrize(
    ("command", "score", "detail"),
    [
        ("sh t.sh > run.log 2>&1", 0.5, ""),
        ("sh t.sh > run.log; echo loss: 0.25", 0.25, ""),
        ("sh -c 'echo ValueError: bad; exit 3' > 'a b.log'", None, "ValueError: bad"),
        ("echo >> old.log", None, "&& cat old.log"),
        ("if false; then echo > old.log; fi", None, ""),
        ("mkdir r; sh t.sh | tee r/out.txt > /dev/null", None, "add `&& cat r/out.txt`"),
    ],
)
def test_output_in_a_file_is_read_or_pointed_at(node, command, score, detail):
    outcome = node.run(command, {"t.sh": "echo loss: 0.5", "old.log": "loss: 0.01\n"})
    assert (outcome.measurement.score, detail in outcome.detail) == (score, True)


def test_a_runs_attempts_share_a_folder_that_no_other_run_has(node):
    command = 'echo x >> "$AUTOLAB_RESUME_DIR/steps"; wc -l < "$AUTOLAB_RESUME_DIR/steps"'
    assert [node.output(command, run=run, attempt=n) for n, run in enumerate("aab", 1)] == [["1"], ["2"], ["1"]]


def test_the_latest_files_that_the_run_wrote_are_set_aside_whole_and_the_rest_are_named(node, tmp_path, monkeypatch):
    monkeypatch.setattr(kept_files, "MAX_ARTIFACTS", 3)
    command = 'touch -d 2001-01-01 1.pt; echo hunter2 > a.pt; echo b > "$AUTOLAB_OUTPUT_DIR/a.pt"; ln -s a.pt best.pt'
    node.run(f"{command}; ln -s /etc/hostname c.pt; touch d", {"old.pt": "committed"}, prep_command="sleep 0.1")
    run, kept = node.latest, tmp_path / "kept"
    dropped = kept_files.set_aside(["*.pt"], run.tree.path, run.output, run.stages["run"].began_at, kept)
    assert [each["path"] for each in (*kept_files.listing(kept), *dropped)] == [
        "a.pt",
        "best.pt",
        "project/a.pt",
        "1.pt",
    ]
    assert kept_files.with_secrets(kept, Masker(["hunter2"])) == ["best.pt", "project/a.pt"]
    assert (kept / "best.pt").read_text() == "hunter2\n"
