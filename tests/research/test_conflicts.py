"""Two experiments are written on the same main. One merges, and the other then conflicts with it."""

import pytest

from autolab.climbs.models import Step
from tests.support.lab import FILES, Lab, ok
from tests.support.model import call
from tests.support.snapshots import started_lab

FINISH = call("finish")
PAIR = FILES | {
    "pair.py": "x = 1  # LOSS = 0.0\ny = 1  # LOSS = 0.0\n",
    "call.py": "fit(LOSS=0.0, decay=0, LOSS=0.00)\n",
}


@pytest.fixture
def lab(owner):
    return started_lab(owner, files=PAIR, noise=0)


def loss(value):
    return f"LOSS = {value}\n"


def race(lab, *changes):
    """Submit them all on the same main, as code that the agent may change, and let them run in turn."""
    sent = [lab.submit(change, soft=True) for change in changes]
    lab.settle()
    return [lab.job(job) for job in sent]


def test_an_overtaken_experiment_is_dropped_with_both_scores(lab, model):
    first, second = race(lab, {"a.py": loss(-4.0)}, {"a.py": loss(-3.0)})
    assert (second["status"], model.asked("code"), lab.files()["a.py"]) == ("discarded", [], loss(-4.0))
    assert second["result"].startswith(f"loss 2, against 1 for main now: overtaken by {first['id'][:8]}")


def test_a_clearly_better_rewrite_is_confirmed_whole_and_the_record_follows(lab, model):
    small, large = (dict.fromkeys(("a.py", "c.py"), loss(value)) for value in (-0.5, -1.5))
    first, other, second = race(lab, small | {"helper.py": "\n"}, {"b.py": loss(-5.0)}, large)
    assert (model.asked("code"), lab.files()) == ([], PAIR | large | {"b.py": loss(-5.0)})
    assert [job["in_main"] for job in (first, other, second)] == [False, True, True]
    assert (first["reverted_in"], second["removes"]) == (second["id"], [first["id"]])
    assert (second["evidence"]["gain"], second["runs"][1]["purpose"]) == (2, "confirm")
    assert f"It replaces {first['id'][:8]}" in second["result"]

    ok(lab.change(autogen=True))
    lab.work("advance", "plan")
    assert 'name="merged, and then replaced by a better rewrite"' in model.asked("plan")[0].text
    assert "reverted by a person" not in model.asked("plan")[0].text

    ok(lab.act("revert", second))
    assert lab.settle().files() == PAIR | small | {"helper.py": "\n", "b.py": loss(-5.0)}
    assert [lab.job(job)["in_main"] for job in (first, other, second)] == [True, True, False]


def test_a_rewrite_replaces_a_rewrite(lab, model):
    jobs = race(lab, *({"a.py": loss(value)} for value in (-1.0, -2.0, -3.0)))
    assert (lab.files()["a.py"], [job["in_main"] for job in jobs]) == (loss(-3.0), [False, False, True])
    assert jobs[2]["removes"] == [jobs[1]["id"]]


def test_a_rewrite_that_is_not_confirmed_replaces_nothing(lab, model):
    first, second = (lab.submit({"a.py": loss(value)}, soft=True) for value in (-1.0, -3.0))
    lab.settle(until=lambda: lab.job(second)["status"] == "confirming")
    ok(lab.machines[0].finish(lab.machines[0].claim(), ending="scored", measurement={"score": 4.5}))
    lab.settle()
    assert (lab.job(first)["in_main"], lab.job(second)["removes"], lab.files()["a.py"]) == (True, [], loss(-1.0))


def test_edits_on_neighbouring_lines_add_up_with_no_model(lab, model):
    text = PAIR["pair.py"]
    race(lab, {"pair.py": text.replace("0.0\ny", "-4.0\ny")}, {"pair.py": text.removesuffix("0.0\n") + "-1.0\n"})
    assert (model.asked("code"), lab.status()["best"]) == ([], 0)


@pytest.mark.parametrize("gain", [1.0, 4.0])
def test_independent_edits_of_one_line_go_to_the_coder_with_the_scores(lab, model, gain):
    model.will("code", [call("edit_file", path="call.py", old="0.00", new=f"-{gain}"), FINISH])
    line = "fit(LOSS={}, decay=0, LOSS={})\n"
    _, job = race(lab, {"call.py": line.format(-2.0, "0.00")}, {"call.py": line.format("0.0", -gain)})
    (asked,) = model.asked("code")
    assert f"It scored {5 - gain:g}, against 5 for the main that it was written on. Main now scores 3" in asked.text
    assert "value wins" not in asked.text
    assert "+fit(LOSS=-2.0, decay=0, LOSS=0.00)" in asked.text
    assert (job["status"], lab.status()["best"]) == ("merged", 3 - gain)
    assert "Main now scores 3" in Step.objects.get(kind="code").state["reason"]


def test_a_gain_that_only_grazes_main_is_not_dropped_and_the_coder_may_still_let_it_go(lab, model):
    model.will("code", [call("give_up", reason="Main has the idea.")])
    _, job = race(lab, {"a.py": loss(-4.0)}, {"a.py": loss(-0.5), "new.py": f"{loss(-0.5)}x = 1\ny = 2\n"})
    assert job["status"] == "inconclusive"
    assert "It scored 4" in job["result"]
    assert job["result"].endswith("The agent gave up: Main has the idea.")


def test_a_small_idea_that_a_rewrite_swept_away_goes_to_the_coder_with_its_clean_edits(owner, model):
    lab = Lab(owner, PAIR | {"loop.py": "".join(f"old{n}()\n" for n in range(9))}, repeats=1).start()
    model.will("code", [call("give_up", reason="No.")])
    loop, pair = lab.files()["loop.py"], PAIR["pair.py"]
    rewrite = {"loop.py": loop.replace("old", "new") + loss(-4.0), "pair.py": pair.replace("x = 1", "x = 2")}
    race(
        lab,
        rewrite,
        {"loop.py": loop.replace("old4()", "LOSS = -1.0\nclip()"), "pair.py": pair.replace("y = 1", "y = 2")},
    )
    assert "x = 2  # LOSS = 0.0\ny = 2" in model.asked("code")[0].last


def test_what_a_person_merged_by_hand_is_never_replaced(lab, model):
    model.will("code", [call("give_up", reason="No.")])
    worse, before = lab.outcome({"a.py": loss(1.0)}), lab.climb.main.commit
    ok(lab.act("merge", worse))
    job = lab.settle().outcome({"a.py": loss(-3.0)}, on=before, soft=True)
    assert (job["status"], lab.files()["a.py"], len(model.asked("code"))) == ("inconclusive", loss(1.0), 1)


def test_a_difference_within_the_noise_is_left_to_the_coder(owner, model):
    lab = Lab(owner).start()
    model.will("code", [call("give_up", reason="No.")])
    first, second = (lab.submit({"a.py": loss(value)}, soft=True) for value in (-2.0, -2.1))
    lab.settle(until=lambda: lab.job(first)["status"] == "merged")
    ok(lab.machines[0].finish(lab.machines[0].claim(), **lab.scoring(noises_better=1.5)))
    assert (lab.settle().job(second)["status"], len(model.asked("code"))) == ("inconclusive", 1)


def test_a_hidden_file_that_conflicts_is_not_named_to_the_model(owner, model):
    lab = Lab(owner, FILES | {"answers.py": loss(0.0)}, hide=["answers.py"], repeats=1).start()
    lab.submit({"answers.py": loss(-2.0)})
    job = lab.outcome({"answers.py": loss(-3.0)}, name="Mine")
    assert "conflicts with main in a hidden file" in job["result"]
