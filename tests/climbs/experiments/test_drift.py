"""Scores that move from run to run with no change of code. The noise is 0.1 unless a test says otherwise."""

import pytest

from autolab.climbs.models import Run
from autolab.climbs.progress.queries.score_history import levels_of
from tests.support.lab import NOISE, Lab, Machine, ok

GAIN = {"a.py": "LOSS = -3.0\n"}
DRIFTS = {
    "steady fall": lambda run: -0.3 * run,
    "fall like the noise": lambda run: -0.1 * run,
    "steady rise": lambda run: 0.3 * run,
    "levels off": lambda run: 8 / (run + 1) ** 0.5,
    "cold first run": lambda run: 0 if run else 2,
    "jump after the baseline": lambda run: 0 if run < 5 else -2,
}


class Drifting(Machine):
    """What its runs score also depends on how many had finished when they started."""

    drift, finished = staticmethod(lambda run: 0), 0

    def claim(self):
        run = super().claim()
        return run and run | {"drift": self.drift(self.finished)}

    def outcome_of(self, run):
        self.offset, self.finished = run["drift"], self.finished + 1
        return super().outcome_of(run)


def drifting(owner, drift, slots=1, **settings):
    lab = Lab(owner, **settings)
    machine = Drifting(lab, slots=slots)
    machine.drift = drift
    lab.machines.append(machine)

    def run_together():
        runs = list(filter(None, [machine.claim() for _ in range(slots)]))
        for run in runs:
            ok(machine.finish(run))
        return runs

    lab.run_one = run_together
    return lab.start()


def placebo(number):
    return {f"note{number}.txt": "No effect."}


def drift_warning(lab):
    return next((text for text in lab.status()["warnings"] if "Runs of the same code drifted" in text), "")


@pytest.mark.parametrize("kind", DRIFTS)
def test_under_drift_only_a_real_gain_merges_and_status_warns(owner, kind):
    lab = drifting(owner, DRIFTS[kind])
    main = lab.status()["main"]
    for number in range(3):
        lab.outcome(placebo(number))
    assert lab.status()["main"] == main
    assert "checkpoint" in drift_warning(lab)
    assert lab.outcome(GAIN)["status"] == "merged"
    assert Run.objects.count() < 30


@pytest.mark.parametrize(("kind", "slots"), [("steady fall", 2), ("levels off", 3), ("jump after the baseline", 4)])
def test_drift_is_noticed_on_several_slots(owner, kind, slots):
    lab = drifting(owner, DRIFTS[kind], slots)
    main = lab.status()["main"]
    for batch in range(2):
        for number in range(slots):
            lab.submit(placebo(f"{batch}-{number}"))
        lab.settle()
    assert lab.status()["main"] == main
    assert drift_warning(lab)


def test_after_a_jump_every_view_shows_the_new_level_and_the_true_noise(owner):
    lab = drifting(owner, DRIFTS["jump after the baseline"])
    assert lab.outcome(placebo(0))["status"] != "merged"
    status = lab.status()
    assert status["best"] == status["baseline"] == pytest.approx(3, abs=0.15)
    assert [level.score for level in levels_of([lab.climb])[lab.climb.id]] == [status["best"]]
    assert status["noise"] < 2 * NOISE
    assert "measured again and is steady" in drift_warning(lab)


def test_a_jump_in_a_climb_that_looked_deterministic_merges_nothing(owner):
    lab = drifting(owner, lambda run: 0 if run < 3 else -0.01, noise=0)
    assert lab.outcome(placebo(0))["status"] == "discarded"
    assert "improved from 5 to 4.99" in drift_warning(lab)
    job = lab.outcome({"a.py": "LOSS = -0.001\n"})
    assert (job["status"], job["evidence"]["one_seed_only"]) == ("merged", True)


def test_when_the_drift_ends_experiments_stop_costing_a_run_of_main(owner):
    lab = drifting(owner, lambda run: -0.5 * min(run, 8))
    assert "Until that stops" in drift_warning(lab)
    for number in range(10):
        lab.outcome({"b.py": f"LOSS = {number + 1}.0\n"})
    assert "is steady" in drift_warning(lab)
    assert lab.status()["best"] == pytest.approx(1, abs=0.15)
    runs = Run.objects.count()
    lab.outcome({"c.py": "LOSS = 1.0\n"})
    assert Run.objects.count() == runs + 1


def test_a_change_whose_own_runs_keep_improving_does_not_merge(lab):
    job, (machine,) = lab.submit({"resume.py": "# It goes on from its last checkpoint.\n"}), lab.machines
    usual, scores = machine.outcome_of, iter([4.0, 3.5, 3.0, 2.5, 2.0])

    def outcome_of(run):
        return usual(run) if run["job"] != job["id"] else {"ending": "scored", "measurement": {"score": next(scores)}}

    machine.outcome_of = outcome_of
    job = lab.settle().job(job)
    assert job["status"] == "discarded"
    assert "share state" in job["result"]
    assert "kept improving, from 4 to 2" in " ".join(lab.status()["warnings"])


def test_drift_does_not_complete_a_climb_by_reaching_its_target(owner):
    lab = drifting(owner, DRIFTS["steady fall"], target=4.0)
    lab.outcome(placebo(0))
    assert lab.status()["best"] < 4
    assert lab.climb.is_active


def test_the_warning_names_the_files_that_runs_leave(owner):
    lab = drifting(owner, DRIFTS["steady fall"])
    Run.objects.update(outside_writes=["~/.cache/last.json"])
    assert "Runs write ~/.cache/last.json" in drift_warning(lab)


def test_an_honest_merge_costs_one_run_of_main_and_no_warning(lab):
    job = lab.outcome({"a.py": "LOSS = -2.0\n"})
    purposes = list(Run.objects.order_by("seed").values_list("purpose", flat=True))[5:]
    assert (job["status"], purposes) == ("merged", ["screen", "confirm", "repeat", "repeat"])
    assert lab.status()["warnings"] == []
