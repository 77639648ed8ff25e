"""Changes, bests, earlier values and targets that repeat the metric's name are not its value."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scores.reading import read

ASIDES = [
    "(delta: X=+0.03)",
    "(Δ: valid=+0.0000, X=-0.03)",
    "(∆X=-0.03)",
    "Δ X=-0.03",
    "[best: X=0.95]",
    "(best so far: epoch 3, X=0.95)",
    "(best epoch 3, X=0.95)",
    "(the champion had X=0.95)",
    "(was X=0.78)",
    "| best: X=0.95",
    "| prev: X=0.78 | lr=0.1",
    "; target: X>=0.9, target: X=0.9",
    ", change vs last round: X=-0.03",
    ", whatever: X=+0.03",
    ", last: X=0.78",
    "vs X=0.78",
    "vs baseline: X=0.78",
    "std: X=0.01",
    "improvement: X=0.03",
    "best={'X': 0.95}",
    "best=Metrics(X=0.95, n=3)",
    "\nBest so far: X=0.95",
    "\nBest (epoch 3): loss=0.1, X=0.95",
    "\nBest model -> X: 0.95",
    "\nBest | epoch 3 | X 0.95",
    "\n2025-01-02 10:00:00 INFO Previous best: X=0.78",
    "\nbest_metrics: {'X': 0.95}",
    "\nTarget: X=0.9",
    "\ndelta: X=0.03",
    "\nΔ valid=+0.0, X=-0.03",
    "\nImprovement over baseline: X=+0.03",
    "\nImprovement over baseline: X=0.03",
    "\nGain vs. previous: X=0.03",
    "\nRegression compared to parent: X=-0.02",
    "\nX +0.03 vs baseline",
    "\nX: -0.03 (vs. previous best)",
    "\nX: +3.7% over the last run",
    "\nEarly stopping (best epoch 3, X=0.95)",
    "\nChange from last round:\n  valid: +0.0\n  X: -0.03",
    '\n  "best": {\n    "X": 0.95\n  }',
]


@pytest.mark.parametrize("name", ["x", "val_acc", "f1"])
@pytest.mark.parametrize("aside", ASIDES)
def test_an_aside_is_not_the_score(name, aside):
    log = f"round 5: X=0.81 {aside}\n".replace("X", name)
    assert [read(log, name, pick=pick).score for pick in ("last", "best")] == [0.81, 0.81]


@pytest.mark.parametrize(
    "line",
    [
        "New best: x=0.81",
        "Saved best model: x=0.81",
        "epoch 2 (best): x=0.81",
        "No improvement: x=0.81",
        "Improved: x=0.81",
        "Linear regression: x=0.81",
        "x=0.81 vs baseline",
        "x=+0.81 vs baseline 0.7",
        "Target reached: x=0.81",
        "Last epoch: x=0.81",
        "mean: x=0.81",
        "best: 0.9, x=0.81",
        "best: tensor(0.9) x=0.81",
        "best: True, x=0.81",
        "best_epoch: 3, x=0.81",
        "(best_x=0.9, x=0.81)",
        "[best_val_x=0.9, x=0.81]",
        "delta=+0.1 x=0.81",
        "target: cuda | x=0.81",
        "best: x=0.9 | x=0.81",
        "previous: x=0.7, y=1 current: y=2, x=0.81",
        "epoch 2 | best: y=0.9 | x=0.81",
        "(delta: x=+0.03) x=0.81",
        "before: x=0.7 after: x=0.81",
        "from x=0.7 to x=0.81",
        "Best:\n  x: 0.9\nx: 0.81",
        "{'best': {'y': 1}, 'x': 0.81}",
    ],
)
def test_the_current_value_is_still_read_beside_such_words(line):
    assert read(f"x=0.5\n{line}\n", "x").score == 0.81


def test_names_that_differ_only_in_a_digit_do_not_repeat_each_other():
    assert read("top1=70.5 (top5=90.5)", "top5").score == 90.5


def test_a_best_will_do_where_nothing_else_is_printed_but_a_change_or_target_never():
    logs = ["Best: x=0.9", "Baseline results:\n  x: 0.9", "Target: x=0.9", "delta: x=+0.9"]
    assert [read(log, "x").score for log in logs] == [0.9, 0.9, None, None]
    assert read("x=0.8 (best: x=0.9)", "best_x").score == 0.9


def test_a_signed_score_against_an_opponent_is_read():
    assert read("reward=-3.2 vs baseline", "reward").score == -3.2


def test_an_aside_is_not_read_under_a_split_or_for_a_condition():
    assert read("[val] loss=0.3 (best: loss=0.2)", "val_loss").score == 0.3
    assert read("x=1 errors=0 (previous: errors=3)", "x", require=["errors==0"]).unmet == []


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e3, 1e3), st.floats(-1e3, 1e3), st.from_regex("[a-zΔ]{1,8}( [a-z]{1,5})?", fullmatch=True))
def test_whatever_its_label_a_repeat_in_brackets_is_not_the_score(value, other, label):
    assert read(f"acc={value:.4f} ({label}: acc={other:+.4f})", "acc").score == float(f"{value:.4f}")


def test_the_sample_that_prints_its_changes(shared):
    case = shared / "samples" / "cases" / "change-read-as-score"
    log = subprocess.run([sys.executable, "-X", "utf8", case / "train.py"], capture_output=True, check=True).stdout
    assert read(log, "combined_score").score == json.loads((case / "case.json").read_text())["right"]["check_score"]
