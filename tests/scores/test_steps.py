"""The score by training step."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.scores.steps import MAX_POINTS
from tests.scores.reading import read


@pytest.mark.parametrize(
    ("line", "counter", "total"),
    [
        ("step:{n}/3350 val_loss:{v} train_time:12ms step_avg:99.5ms", "step", 3350),
        ("step {n}: train loss 9.1, val loss {v}", "step", 0),
        ("Epoch [{n}/3,000] Step [500/500] val_loss={v}", "epoch", 3000),
        ("Epoch {n}/3000\r\n12/12 - 1s - 61ms/step - loss: 0.3 - val_loss: {v}", "epoch", 3000),
        ("{{'val_loss': {v}, 'steps_per_second': 4.0, 'epoch': {n}.0}}", "epoch", 0),
        ('{{"global_step": {n}, "max_steps": 9, "val_loss": {v}}}', "step", 0),
        ("Iteration {n} of 3000 | val_loss {v} (best at iteration 5)", "iter", 3000),
    ],
)
def test_common_formats(line, counter, total):
    log = "".join(line.format(n=n, v=v) + "\n" for n, v in [(125, 4.5), (1250, 3.5)]) + "Final val_loss: 3.4\n"
    curve = read(log).by_step
    assert (curve.counter, curve.points, curve.total) == (counter, [(125, 4.5), (1250, 3.5)], total)


@pytest.mark.parametrize(
    "log",
    [
        "val_loss 3\nval_loss 2\nval_loss 1\n",
        "num_epochs: 1 val_loss 3\nnum_epochs: 2 val_loss 2\n",
        "".join(f"fold {fold} epoch {epoch} val_loss {9 - epoch}\n" for fold in (1, 2) for epoch in (1, 2, 3)),
    ],
)
def test_with_no_counter_or_one_that_starts_again_there_is_no_curve(log):
    assert read(log).by_step is None


@given(st.integers(2, 700), st.integers(1, 1000))
def test_a_long_curve_is_thinned_evenly_and_keeps_its_ends(lines, every):
    points = read("".join(f"step {n * every} val_loss {n}\n" for n in range(lines))).by_step.points
    assert min(lines, MAX_POINTS // 3) <= len(points) <= MAX_POINTS
    assert [points[0][1], points[-2][1], points[-1][1]] == [0, lines - 2, lines - 1]
    assert all(step == value * every for step, value in points)
