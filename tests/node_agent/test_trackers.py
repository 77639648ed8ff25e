"""Scripts that log only to a tracker, with the real libraries. None of them reaches beyond this machine."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from autolab.common.protocol import Ending
from tests.support.programs import trackers_environment

LOOP = "for step, loss in ((100, 0.9), (200, 0.7), (300, 0.6543)):\n"
CURVE = [(100, 0.9), (200, 0.7), (300, 0.6543)]
SCRIPTS = {
    "TensorBoard": "from tensorboardX import SummaryWriter\nw = SummaryWriter()\n"
    + LOOP
    + "    w.add_scalar('Loss/val', loss, step); w.add_scalar('Loss/train', 9, step); w.add_text('a', 'b', step)",
    "TensorBoard's own writer": "import os\nfrom tensorboard.summary import Writer\n"
    "w = Writer(os.environ['HOME'] + '/elsewhere')\n" + LOOP + "    w.add_scalar('val/loss', loss, step)",
    "W&B": "import numpy, wandb\nwandb.init(project='p')\n"
    + LOOP
    + "    wandb.log({'val': {'loss': numpy.float64(loss)}, 'all': numpy.ones(3)}, step=step)",
    "W&B, disabled": "import wandb\nwandb.init(mode='disabled')\n"
    + LOOP
    + "    wandb.log({'val_loss': loss, 'trainer/global_step': step})",
    "MLflow": "import mlflow\n" + LOOP + "    mlflow.log_metrics({'val_loss': loss}, step=step)",
    "trackio": "import trackio\ntrackio.init('p')\n"
    + LOOP
    + "    trackio.log({'val_loss': loss}, step)\ntrackio.finish()",
}
WRITER = "from tensorboardX import SummaryWriter as W\n"


@pytest.fixture(autouse=True)
def libraries(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{trackers_environment()}/bin:/usr/bin:/bin")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as nowhere:
        quiet = {"WANDB_ERROR_REPORTING": "false", "MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_OFFLINE": "1"}
        own = {"WANDB_BASE_URL": f"http://127.0.0.1:{nowhere.getsockname()[1]}"}
        for name, value in (quiet | own | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/team.db"}).items():
            monkeypatch.setenv(name, value)
        yield


def train(node, script, files=None, **fields):
    fields = {"metric": "val_loss", "timeout_s": 170} | fields
    return node.run("python train.py > /dev/null 2>&1", {"train.py": script} | (files or {}), **fields)


@pytest.mark.parametrize("tracker", SCRIPTS)
def test_the_score_and_its_curve_come_with_the_trackers_own_steps(node, tracker, tmp_path):
    measured = train(node, SCRIPTS[tracker]).measurement
    assert (measured.score, measured.series["val_loss"], measured.by_step.points) == (0.6543, CURVE, CURVE)
    assert measured.line.startswith(f"{tracker.split(',')[0].split(chr(39))[0]}, step 300: ")
    if tracker == "MLflow":
        with sqlite3.connect(tmp_path / "team.db") as own:
            assert own.execute("SELECT count(*) FROM metrics").fetchone() == (3,)
            tags = dict(own.execute("SELECT key, value FROM tags"))
        assert (tags["autolab_experiment"], tags["autolab_url"]) == ("job", "http://127.0.0.1:1/climbs/o/c/jobs/job/")


def test_a_value_that_turns_nan_ends_the_run_while_it_goes_on(node):
    script = (
        WRITER + "import time\nw = W()\nw.add_scalar('val_loss', 1, 1); w.add_scalar('val_loss', float('nan'), 2)\n"
    )
    assert train(node, script + "time.sleep(600)").ending == Ending.NOT_FINITE


def test_the_log_goes_first_and_an_eval_command_alone_gives_the_score(node):
    files = {"train.py": WRITER + "W().add_scalar('loss', 0.1, 1)"}
    assert node.run("python train.py; echo loss: 0.5", files).measurement.score == 0.5
    outcome = node.run("python train.py", files, eval_command="true")
    assert (outcome.ending, outcome.measurement.score) == (Ending.NO_METRIC, None)
    assert "only the run command gave loss" in outcome.detail
    assert node.run("true", files, prep_command="python train.py").ending == Ending.NO_METRIC


def test_a_writer_that_the_hook_does_not_see_is_read_from_its_file_but_not_by_a_later_command(node):
    files = {
        "train.py": WRITER + "import time\ntime.time = lambda: 4e9\nw = W(); w.add_scalar('loss', 0.1, 1); w.close()"
    }
    unhooked = f"env -i {trackers_environment()}/bin/python train.py"
    assert node.run(unhooked, files).measurement.score == 0.1
    assert node.run(unhooked, files, eval_command="true").ending == Ending.NO_METRIC


def test_runs_that_share_a_log_folder_get_only_their_own_values(node, tmp_path):
    script = WRITER + f"import os, time\nw = W('{tmp_path}/logs'); seed = os.environ['AUTOLAB_SEED']\n"
    script += f"w.add_scalar('val_loss', int(seed), 1); w.close(); open('{tmp_path}/done' + seed, 'w')\n"
    script += f"while not all(os.path.exists('{tmp_path}/done' + n) for n in '12'): time.sleep(0.05)"
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda n: train(node, script, slot=n, seed=n).measurement.score, (1, 2))) == [1, 2]


def test_two_writers_of_one_tag_are_told_apart_or_refused(node):
    script = WRITER + "W('logs').add_scalars('loss', {'val': 0.5, 'train': 0.1}, 1)\n"
    script += "for fold in 1, 2: W(f'fold{fold}').add_scalar('auc', fold / 4, 1)"
    with ThreadPoolExecutor() as pool:
        split, unclear, named = pool.map(
            lambda each: train(node, script, metric=each[1], slot=each[0]), enumerate(["val_loss", "auc", "fold1/auc"])
        )
    assert (split.measurement.score, unclear.measurement.score, named.measurement.score) == (0.5, None, 0.25)
    assert "both fold1/auc and fold2/auc" in unclear.detail


def test_a_notebook_is_scored_from_the_cells_that_were_just_executed(node):
    old = [{"output_type": "stream", "name": "stdout", "text": "loss: 0.01\n"}]
    cell = {"id": "a", "cell_type": "code", "metadata": {}, "execution_count": 1, "source": "print('loss:', 1 / 4)"}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell | {"outputs": old}]}
    files = {"train.ipynb": json.dumps(notebook)}
    assert node.run("jupyter execute --inplace train.ipynb", files, timeout_s=170).measurement.score == 0.25
    assert node.run("cp train.ipynb copy.ipynb", files).ending == Ending.NO_METRIC
