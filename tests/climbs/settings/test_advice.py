import pytest

from autolab.climbs.fleet.rules.failures import failure
from tests.support.lab import Lab, refusal

HASH = "def digest(data, seed=5381):\n    return sum(data) * seed\n"


@pytest.mark.parametrize(("code", "is_warned"), [(HASH, False), ("import random\nrandom.seed(42)\n", True)])
def test_seeds_are_pointed_out_only_where_random_numbers_are_drawn(owner, code, is_warned):
    lab = Lab(owner, {"train.py": f"{code}LOSS = 5.0\n"}, noise=0).start()
    for warnings in lab.created["warnings"], lab.status()["warnings"]:
        assert ("one seed only" in " ".join(warnings)) is is_warned


def test_a_notebook_a_redirection_and_data_elsewhere_each_get_advice(lab):
    assert "jupyter execute --inplace a.ipynb" in refusal(lab.change(run="python a.ipynb"))
    assert "| tee run.log" in lab.change(run="python train.py >run.log 2>&1").json()["warnings"][0]
    for path in "/data", "..", "../a/../../b", "../tree":
        assert "in or beside the project" in refusal(lab.change(data=[path]))


def test_a_bare_metric_lists_the_names_that_fit():
    seen = ["rounds", "training's binary_logloss", "valid_1's binary_logloss"]
    advice = "training's binary_logloss, valid_1's binary_logloss. Choose one, as with `--metric valid_1_s_"
    assert advice in failure("no_metric", "binary_logloss", 0, "", seen)
