import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import autolab
from autolab.climbs.experiments.rules.seeds import hard_coded_seeds
from autolab.climbs.tuning.program import read_values, set_values
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.warnings import warnings_about

EXAMPLE = Path(autolab.__file__).parent / "cli" / "example"
FILES = {path.name: path.read_bytes() for path in EXAMPLE.iterdir() if path.is_file()}
CLIMB = json.loads(FILES["climb.json"])


def val_loss(folder, seed):
    environment = {**os.environ, "AUTOLAB_SEED": str(seed)}
    log = subprocess.check_output([sys.executable, "-B", "train.py"], cwd=folder, env=environment, text=True)
    return float(re.findall(r"val_loss=(\S+)", log)[-1])


@pytest.fixture
def prepared(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    subprocess.run([sys.executable, "prepare.py"], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def test_the_examples_settings_raise_no_warning(program):
    ranges = [Range.parse(spec) for spec in CLIMB["tune"]]
    start = read_values(program(FILES), ranges)
    assert all(range_.low <= start[range_.key] <= range_.high for range_ in ranges)
    assert warnings_about(program(FILES), ranges) == []
    assert [line for path, content in FILES.items() for line in hard_coded_seeds(path, content)] == []


@pytest.mark.slow
def test_the_example_follows_its_seed_and_has_room_to_improve(prepared, program):
    baseline = val_loss(prepared, seed=1)
    assert val_loss(prepared, seed=1) == baseline != val_loss(prepared, seed=2)
    better = {"config.py:LEARNING_RATE": 0.1, "config.py:HIDDEN_UNITS": 128, "config.py:DROPOUT": 0.3}
    (prepared / "config.py").write_bytes(set_values(program(FILES), better)[0]["config.py"])
    assert val_loss(prepared, seed=1) < 0.75 * baseline < 0.15
