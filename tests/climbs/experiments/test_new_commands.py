"""After a change of main's commands, no run from before counts."""

import pytest

from autolab.climbs.experiments.actions.revisions import evaluation_version
from autolab.climbs.models import Climb
from autolab.climbs.settings.actions.climbs import change_settings
from tests.support.lab import FILES, Lab, ok

GAIN = "LOSS = -2.0\n"


@pytest.mark.parametrize("change", [{"run": "python train.py --noisy"}, {"prep": "make"}])
def test_a_new_command_gets_a_full_baseline_and_its_own_noise(owner, change):
    lab = Lab(owner, noise=0.001).start()
    lab.noise = 0.1
    ok(lab.change(**change))
    assert lab.status()["noise"] is None
    status, baseline = lab.settle().status(), lab.jobs()[-1]
    assert (baseline["origin"], baseline["status"]) == ("baseline", "merged")
    assert len(baseline["runs"]) >= 3
    assert status["noise"] > 0.02


def test_the_climb_is_not_credited_with_the_effect_of_a_new_command(lab):
    lab.outcome({"a.py": GAIN})
    ok(lab.change(run="python train.py LOSS=-1.0"))
    status = lab.settle().status()
    assert status["baseline"] == status["best"] == pytest.approx(2, abs=0.2)
    assert lab.files() == FILES | {"a.py": GAIN}


def test_going_back_to_an_earlier_command_does_not_bring_its_runs_back(lab):
    ok(lab.change(run="python train.py --other"))
    ok(lab.change(run="python train.py"))
    assert lab.status()["noise"] is None


def test_waiting_experiments_and_folders_that_never_pulled_use_the_new_command(lab):
    start = lab.status()["main"]
    lab.outcome({"a.py": GAIN})
    waiting = [lab.submit({"b.py": GAIN}), lab.submit({"c.py": GAIN}, on=start)]
    ok(lab.change(run="python train.py LOSS=10.0"))
    late = lab.submit({"d.py": GAIN}, on=start)
    jobs = [lab.settle().job(job) for job in (*waiting, late)]
    assert [(job["status"], job["runs"][0]["score"] > 10) for job in jobs] == [("merged", True)] * 3


def test_a_baseline_under_a_metric_that_was_used_before_is_measured_to_its_end(lab):
    ok(lab.change(metric="other"))
    lab.settle().outcome({"a.py": GAIN})
    ok(lab.change(metric="loss"))
    assert [job["status"] for job in lab.settle().jobs(origin="baseline")] == ["merged"] * 3


def test_the_evaluation_version_is_the_first_releases_until_a_cache_is_set():
    climb = Climb(metric="val_loss", direction="minimize")
    assert evaluation_version(climb, "") == "027eb8f98f7e"
    climb.cache = ["cache"]
    assert evaluation_version(climb, "") != "027eb8f98f7e"


@pytest.mark.parametrize(("setting", "left"), [("data", []), ("cache", []), ("hide", ["data/best.pt"])])
def test_new_data_or_cache_paths_forget_the_files_that_runs_wrote(lab, owner, setting, left):
    Climb.objects.update(data_writes=["data/best.pt"])
    assert change_settings(owner, lab.climb, {setting: ["other"]}).data_writes == left
