"""An objective with more than one goal is asked about, and never guessed."""

from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from autolab.cli.commands.init import _complete
from autolab.climbs.models import Climb
from autolab.common.errors import Refused
from autolab.common.objective import has_several_goals, objective_warnings, read_objective
from tests.site.pages.test_start import create
from tests.support.pages import said

BOTH = "maximize val_acc and minimize latency_ms"


@pytest.mark.parametrize(
    "objective",
    [
        BOTH,
        "Minimize latency_ms. Maximize validation accuracy.",
        "maximize validation accuracy, minimize latency_ms",
        "maximize val_acc while minimizing latency_ms",
        "maximize val_acc, using less memory",
        "maximize val_acc while keeping latency low",
        "maximize val_acc with the lowest possible latency",
        "maximize val_acc at minimal cost",
        "maximize val_acc, as fast as possible",
        "maximize val_acc; also make it faster",
        "improve val_acc and reduce latency_ms",
        "speed up training and minimize val_loss",
        "higher accuracy and lower latency",
        "max val_acc and minimize latency_ms",
        "minimize val_loss, latency_ms",
        "minimize val_loss, latency and memory",
        "minimize val_loss and latency_ms",
        "minimize both loss and latency",
        "minimize val_loss (and latency)",
        "minimize val_loss, then the latency",
        "minimize val_loss on the dev set and latency_ms on the CPU",
        "minimize val_loss in training as well as latency",
        "maximize val_acc, balancing it against latency",
        "minimize loss, maximize loss",
    ],
)
def test_two_goals_give_no_metric(objective):
    assert has_several_goals(objective)
    assert read_objective(objective) == (None, None)


@pytest.mark.parametrize(
    "rest",
    [
        ", within ten minutes",
        " (lower is better)",
        " with val_acc>=0.9 and latency_ms<=50",
        ", val_acc >= 0.9",
        " while keeping accuracy at least 0.9",
        " with latency lower than 50 ms",
        " without increasing latency",
        " by increasing the width or reducing dropout",
        " on cifar and imagenet",
        " in at most 5 minutes, max 8 GB",
        ". Do not change the data, and try a lower learning rate.",
        ". To reduce val_loss, edit model.py",
        ", please",
    ],
)
def test_limits_and_advice_are_not_goals(rest):
    assert read_objective(f"minimize val_loss{rest}") == ("val_loss", "minimize")


VERBS = st.sampled_from(["minimize", "Maximise", "reduce", "increase", "lowest", "maximizing", "improve"])
NAMES = st.sampled_from(["val_acc", "latency", "the top-1", "peak memory", "`val/bpb`", "loss on the dev set"])


@settings(derandomize=True, max_examples=300)
@given(
    VERBS,
    VERBS,
    st.lists(NAMES, min_size=2, max_size=2, unique=True),
    st.sampled_from([" and ", ", ", ". ", " but ", "\n"]),
)
def test_any_two_goals_joined_in_any_way_give_no_metric(first, second, names, joint):
    assert read_objective(f"{first} {names[0]}{joint}{second} {names[1]}") == (None, None)


def test_without_a_terminal_init_says_which_flags_settle_it():
    with pytest.raises(Refused, match=r"more than one goal.*--metric.*--require"):
        _complete({"objective": BOTH}, Path("x"), may_ask=False, has_code=False)
    settled = _complete({"objective": BOTH, "metric": "val_acc"}, Path("x"), may_ask=False, has_code=False)
    assert settled["direction"] == "maximize"
    assert "Only val_acc is scored" in objective_warnings(settled | {"constraints": ""})[0]
    assert objective_warnings(settled | {"constraints": "", "require": ["latency_ms<=50"]}) == []


def test_in_a_terminal_init_asks_for_the_score_and_for_limits_on_the_rest():
    @click.command()
    def init():
        return _complete({"objective": BOTH}, Path("x"), may_ask=True, has_code=False)

    goal = CliRunner().invoke(init, input="val_acc\nfast\nlatency_ms<=50\n", standalone_mode=False).return_value
    assert (goal["metric"], goal["direction"], goal["require"]) == ("val_acc", "maximize", ["latency_ms<=50"])


def test_the_form_asks_too(owner):
    assert "more than one goal" in said(create(owner, objective=BOTH), 400)
    assert not Climb.objects.exists()
    assert "Only val_acc is scored" in said(create(owner, objective=BOTH, metric="val_acc"))
    assert Climb.objects.get().direction == "maximize"
