import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.durations import format_duration, parse_duration_s
from autolab.common.objective import conditions_in, objective_warnings, read_objective


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ("minimize val_loss", ("val_loss", "minimize")),
        ("Maximise `top-1`, within ten minutes.", ("top-1", "maximize")),
        ("least train_time with val_loss<=3.28", ("train_time", "minimize")),
        ("Reduce the val/bpb on the held-out set", ("val/bpb", "minimize")),
        ("minimize validation loss", (None, None)),
        ("minimize loss, maximize accuracy", (None, None)),
        ("maximize accuracy and speed", (None, None)),
        ("do not increase latency", (None, None)),
        ("improve val_loss", (None, None)),
        ("make it better", (None, None)),
    ],
)
def test_an_objective_is_read_only_where_it_is_clear(objective, expected):
    assert read_objective(objective) == expected


def test_a_direction_is_taken_only_from_the_verb_of_the_named_metric():
    assert read_objective("minimize val loss", "val_loss") == ("val_loss", "minimize")
    assert read_objective("minimize errors", "accuracy") == ("accuracy", None)


@given(st.text(max_size=60))
def test_any_objective_gives_a_name_that_is_in_it_or_none(objective):
    metric, direction = read_objective(f"minimize {objective}")
    assert (metric is None) == (direction is None)
    assert metric is None or metric in objective


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("10m", 600), ("1h30m", 5400), ("1.5h", 5400), ("2 min", 120)]
)
def test_durations(text, seconds):
    assert parse_duration_s(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5", "1h30", "10ms", "1e9"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration_s(text)


@given(st.integers(1, 10**7))
def test_a_duration_is_shown_as_it_can_be_typed(seconds):
    assert parse_duration_s(format_duration(seconds)) == seconds


def test_only_limits_that_can_be_checked_are_taken_from_words():
    text = "acc ≥ 0.9, verify==ok, size<10M, loss < 3.28. Keep error<5% and a -> b."
    assert conditions_in(text) == ["acc>=0.9", "verify==ok", "loss<3.28"]


def test_words_that_disagree_with_the_settings_are_pointed_out():
    climb = {"objective": "minimize loss", "constraints": "", "metric": "loss", "direction": "minimize", "require": []}
    assert objective_warnings(climb) == []
    assert "will minimize loss" in objective_warnings(climb | {"objective": "maximize accuracy"})[0]
    assert "--require 'memory<=8'" in objective_warnings(climb | {"constraints": "Keep memory <= 8."})[0]
