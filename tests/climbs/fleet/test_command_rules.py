import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.fleet.rules.command_waits import Occupant, expected_wait_s
from autolab.climbs.fleet.rules.timed_scores import looks_timed
from autolab.common.files import matches, may_match_within

TIMES = "time train_time_s latency_ms p99 tokens/s tok_per_sec runtimeMs TFLOPS mfu speedup wallclock GB/s fps us"
OTHERS = "val_loss val_bpb accuracy f1 bleu steps timesteps min_loss status score size_mb psnr nodes mse ms_ssim_db"


@pytest.mark.parametrize("name", TIMES.split())
def test_a_metric_or_a_limit_that_is_a_time_is_recognized(name):
    assert looks_timed(["val_loss", name], "", "")


def test_other_metrics_are_not_and_a_doubtful_one_counts_as_a_time():
    assert [name for name in OTHERS.split() if looks_timed([name], f"minimize {name}", "")] == ["ms_ssim_db"]


@pytest.mark.parametrize(
    ("objective", "constraints", "is_timed"),
    [
        ("Minimize val_bpb in 5 minutes of training", "", True),
        ("Make the kernel as fast as possible", "", True),
        ("Minimize val_bpb", "Keep the wall-clock budget as it is.", True),
        ("Minimize val_loss", "A run must end within 6 hours.", False),
    ],
)
def test_training_for_a_fixed_time_counts_too(objective, constraints, is_timed):
    assert looks_timed(["score"], objective, constraints) == is_timed


def test_a_command_waits_for_timed_runs_and_for_any_gpus_that_it_wants():
    soon, late = Occupant(50, 60, 1, is_timed=False), Occupant(0, 600, 1, is_timed=False)
    assert [expected_wait_s([soon, late], 2, 2, gpus) for gpus in (0, 1, 2, 3)] == [0, 10, 600, math.inf]
    assert expected_wait_s([soon, late], 2, 8, 1) == 10
    assert expected_wait_s([Occupant(0, 30, 0, is_timed=True), late], 4, 0, 0) == 30
    assert expected_wait_s([Occupant(0, None, 0, is_timed=True)], 4, 0, 0) == math.inf


_names = st.lists(st.sampled_from(["a", "b", "a.csv"]), min_size=1, max_size=3).map("/".join)
_globs = st.lists(st.sampled_from(["a", "b", "*", "**", "*.csv", "."]), min_size=1, max_size=3).map("/".join)


@given(_names, _names, _globs)
def test_the_search_for_hidden_data_skips_no_folder_that_holds_a_match(folder, rest, glob):
    assert may_match_within(folder, [glob]) or not matches(f"{folder}/{rest}", [glob])
