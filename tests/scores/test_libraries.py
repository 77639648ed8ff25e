"""What W&B (0.32) and the Hugging Face Trainer (5.27) print."""

import pytest

from tests.scores.reading import read

WANDB = """\
wandb: Tracking run with wandb version 0.32.0
wandb: Run history:
wandb:    epoch ▁▃▅▆█
wandb: val_loss █▆▄▃▁
wandb:       +5 ...
wandb:
wandb: Run summary:
wandb:    epoch 4
wandb:       lr 0.0
wandb: val_loss 2.9
wandb:       +5 ...
wandb:
wandb: Synced 5 W&B file(s), 0 media file(s), 0 artifact file(s) and 0 other file(s)
"""


def test_wandbs_summary_gives_its_metrics_and_no_others():
    measurement = read(WANDB)
    assert (measurement.metrics, measurement.resolution) == ({"val_loss": 2.9, "epoch": 4, "lr": 0}, 1e-5)


def test_wandbs_rounding_to_five_places_does_not_replace_the_scripts_own_value():
    assert read(f"lr=1.2e-07\n{WANDB}", "lr").score == 1.2e-07
    assert read(f"val_loss=3.5\n{WANDB}").score == 2.9


@pytest.mark.parametrize(
    ("value", "resolution"),
    [(2.9, 1e-3), (3.0, 1e-3), (0.5, 1e-4), (0.6687, 1e-4), (120.0, 0.1), (1e-5, 1e-8), (2e4, 10)],
)
def test_the_trainer_prints_four_significant_digits_less_trailing_zeros(value, resolution):
    measurement = read(str({"eval_loss": f"{value:.4g}", "epoch": "3"}), "eval_loss")
    assert (measurement.score, measurement.resolution) == (value, resolution)


def test_a_quoted_value_with_a_trailing_zero_was_printed_to_fixed_places():
    assert read("{'eval_loss': '2.90'}", "eval_loss").resolution == 0.01


def test_spaces_at_the_end_of_a_line_do_not_hide_a_whole_number():
    assert read("wandb:    epoch 4  \n").metrics == {"epoch": 4}


def test_a_quoted_number_has_four_digits_in_json_too():
    assert read('{"eval_loss": "2.9"}', "eval_loss").resolution == 0.001
