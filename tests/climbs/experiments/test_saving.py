"""Spending less on losers: short runs, early stops and the baseline's repeats. A full run takes an hour."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.experiments.queries.short_runs import ShortRuns
from autolab.climbs.models import Job
from tests.support.lab import Lab, Machine, ok, refusal
from tests.support.pages import Visitor

GAIN, LOSS = {"a.py": "LOSS = -2.0\n"}, {"a.py": "LOSS = 2.0\n"}
STOP = {"ending": "stopped_early", "detail": "at step 20, 20% of the way"}


def lasting(minutes):
    return {"started_at": timezone.now() - timedelta(minutes=minutes), "finished_at": timezone.now()}


class Trainer(Machine):
    """A short run scores 10 more. A line such as `EARLY = 1.0` counts only there."""

    short_minutes = 6

    def outcome_of(self, run):
        outcome, is_short = super().outcome_of(run), "--short" in run["run_command"]
        if "score" in (measured := outcome.get("measurement", {})):
            early = re.findall(r"EARLY = (\S+)", "".join(self.lab.files(run["commit"]).values()))
            measured["score"] += is_short * (10 + sum(map(float, early)))
            points = [[step, measured["score"] + (100 - step) / 100] for step in range(10, 101, 10)]
            measured["by_step"] = {"counter": "step", "points": points, "total": 100}
        return outcome | lasting(self.short_minutes if is_short else 60)


def lab_with(owner, **settings):
    lab = Lab(owner, **settings)
    lab.machines.append(Trainer(lab))
    return lab


@pytest.fixture
def lab(owner):
    return lab_with(owner, screen="{run} --short").start()


def purposes(job):
    return [run["purpose"] for run in job["runs"]]


def test_a_loser_costs_only_a_short_run_and_a_retry_runs_it_in_full(lab, owner):
    before, job = lab.status(), lab.outcome(LOSS)
    assert (job["status"], job["score"], purposes(job), job["runs"][0]["seed"]) == ("discarded", None, ["short"], 1)
    assert re.match(r"In a short run, loss was 17\.\d+, against 15\.\d+ for main", job["result"])
    assert (lab.status()["best"], lab.status()["noise"]) == (before["best"], before["noise"])
    assert lab.status()["saved_hours"] == pytest.approx(0.6, abs=0.01)
    assert "saved 0.6 machine-hours" in lab.api.get(f"{lab.route}report/").text
    assert "saved 0.6 machine-hours" in Visitor(owner).client.get(f"/climbs/{lab.project}/").text
    assert "already submitted" in refusal(lab.try_to_submit(LOSS))
    again = ok(lab.act("retry", job))
    assert purposes(lab.settle().job(again)) == ["screen"]


def test_the_first_ideas_near_main_run_on_its_other_seeds_and_show_how_much_luck_a_seed_shares(lab):
    jobs = [lab.outcome({"a.py": f"LOSS = {loss}\n"}) for loss in (3.0, 0.01, 0.02, 0.03)]
    seeds = [[run["seed"] for run in job["runs"] if run["purpose"] == "short"] for job in jobs]
    assert seeds == [[1], [1, 2, 3], [1, 2, 3], [1]]
    assert ShortRuns(lab.climb).record.seed_correlation > 0.8


def test_only_full_runs_merge(lab):
    flattered, real = lab.outcome({"b.py": "EARLY = -5.0\nLOSS = 1.0\n"}), lab.outcome(GAIN)
    assert (flattered["status"], purposes(flattered)) == ("discarded", ["short", "screen"])
    assert (real["status"], purposes(real)) == ("merged", ["short", "screen", "confirm"])
    assert lab.status()["best"] == pytest.approx(3, abs=0.4)


def test_a_short_run_that_misleads_is_found_out_by_audits_and_no_longer_obeyed(lab):
    for number in range(12):
        size = 0.5 + number / 10
        job = lab.outcome({"a.py": f"LOSS = {size}\nEARLY = {-2 * size if number % 2 else -size + 1 / size}\n"})
    (warning,) = [each for each in lab.status()["warnings"] if "Short runs do not predict" in each]
    assert "Experiments now run in full" in warning
    assert lab.outcome({"b.py": "LOSS = -2.0\nEARLY = 9.0\n"})["status"] == "merged"
    ok(lab.change(screen="{run} --short --better"))
    job = lab.outcome(LOSS)
    assert (purposes(job), [each for each in lab.status()["warnings"] if "hort run" in each]) == (["short"], [])


@pytest.mark.parametrize(
    ("screen", "minutes", "words"), [("CRASH", 6, "Main's short run crashed"), ("{run} --short", 50, "takes 83%")]
)
def test_a_short_run_that_fails_or_saves_nothing_is_said_to_and_costs_no_idea(lab, screen, minutes, words):
    ok(lab.change(screen=screen))
    lab.machines[0].short_minutes = minutes
    assert purposes(lab.outcome(LOSS)) == ["short", "screen"]
    assert words in str(lab.status()["warnings"])
    assert purposes(lab.outcome(GAIN)) == ["screen", "confirm"]


def test_a_change_of_the_run_command_reaches_the_short_run_or_else_skips_it(lab):
    lab.submit({}, run="python train.py LOSS=1.0")
    assert lab.run_one()["run_command"] == "python train.py LOSS=1.0 --short"
    ok(lab.settle().change(screen="python train.py --short"))
    assert purposes(lab.outcome({}, run="python train.py LOSS=2.0")) == ["screen"]


def test_taking_the_short_run_away_sends_waiting_experiments_to_a_full_run(lab):
    job = lab.submit(GAIN)
    run = lab.machines[0].claim()
    ok(lab.change(screen=""))
    assert lab.machines[0].heartbeat(run) == [run["run"]]
    lab.machines[0].holding.clear()
    assert lab.settle().job(job)["status"] == "merged"


@pytest.mark.parametrize(
    ("setting", "origin", "has_line"),
    [(None, "agent", True), (None, "person", False), ("all", "person", True), ("off", "tuner", False)],
)
def test_which_runs_may_be_stopped(owner, setting, origin, has_line):
    lab = lab_with(owner, **{"stop_early": setting} if setting else {}).start()
    Job.objects.filter(pk=lab.submit(GAIN)["id"]).update(origin=origin)
    assert bool(lab.run_one()["stop_line"]) is has_line
    lab.work()
    assert lab.run_one()["stop_line"] is None


def test_a_stopped_run_has_no_score_and_is_no_failure(owner):
    lab = lab_with(owner, stop_early="all").start()
    (machine,) = lab.machines
    for number in range(7):
        job = lab.submit({"a.py": f"LOSS = 9.{number}\n"})
        Job.objects.filter(pk=job["id"]).update(origin="agent")
        ok(machine.finish(machine.claim(), **STOP, **lasting(12), measurement={"score": 1.0}))
        lab.work()
    job, status = lab.job(job), lab.status()
    assert [(run["status"], run["stopped_early"], run["score"]) for run in job["runs"]] == [("stopped", True, None)]
    assert (job["status"], job["score"]) == ("discarded", None)
    assert "stopped early, since loss was far behind main's at step 20, 20% of the way." in job["result"]
    assert (status["agent"] != "needs_attention", status["saved_hours"]) == (True, pytest.approx(5.6, abs=0.01))
    assert machine.claim() is None
    ok(lab.act("retry", job))
    assert machine.claim()["stop_line"] is None


def test_a_curve_whose_steps_do_not_rise_is_refused(lab):
    lab.submit(GAIN)
    curve = {"counter": "step", "points": [[0, 1], [0, 2]], "total": 0}
    (machine,) = lab.machines
    assert machine.finish(machine.claim(), ending="scored", measurement={"by_step": curve}).status_code == 400


def test_ideas_do_not_wait_for_the_baselines_repeats_until_one_of_them_gains(owner):
    lab = lab_with(owner)
    names = {
        lab.submit(change)["id"]: name for name, change in {"loss": LOSS, "gain": GAIN, "more": {"b.py": ""}}.items()
    }
    ok(lab.post("start/"))
    order = []
    while lab.work() or (run := lab.run_one()):
        order.append(names.get(run["job"], "main"))
        if order == ["main", "loss", "gain"]:
            assert [job["status"] for job in lab.jobs()] == ["discarded", "analyzing", "ready", "merged"]
    assert order[:6] == ["main", "loss", "gain", "main", "main", "gain"]
    assert lab.jobs()[1]["status"] == "merged"
