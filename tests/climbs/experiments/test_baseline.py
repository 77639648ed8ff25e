import pytest

from autolab.climbs.models import Climb
from autolab.climbs.steps.actions.attention import ask_for_help
from tests.support.lab import FILES, Lab, ok, refusal


def test_the_baseline_is_the_first_experiment_and_runs_with_different_seeds(lab):
    (baseline,) = lab.jobs()
    status = lab.status()
    assert (baseline["origin"], baseline["status"]) == ("baseline", "merged")
    assert len({run["seed"] for run in baseline["runs"]}) == len(baseline["runs"]) >= 3
    assert status["baseline"] == status["best"] == pytest.approx(5, abs=0.15)
    assert status["noise"] == pytest.approx(0.1, abs=0.08)
    assert status["main"] == baseline["commit"]


def test_nothing_runs_before_the_first_start(owner):
    lab = Lab(owner)
    lab.attach()
    lab.submit({"a.py": "LOSS = -1.0\n"})
    assert lab.settle().run_one() is None
    assert (lab.status()["status"], lab.status()["agent"]) == ("setting_up", "stopped")


def test_a_baseline_that_crashes_asks_for_help_after_one_run(owner):
    lab = Lab(owner, {"train.py": "CRASH"}).start()
    status = lab.status()
    assert status["agent"] == "needs_attention"
    assert "The baseline crashed with exit code 1: RuntimeError: boom." in status["reason"]
    assert "autolab submit" in status["reason"]
    assert [len(job["runs"]) for job in lab.jobs()] == [1]
    assert status["baseline"] is None


def test_a_baseline_that_never_prints_the_metric_lists_the_names_it_did_print(owner):
    reason = Lab(owner, {"train.py": "SILENT"}).start().status()["reason"]
    assert "never printed loss. It did print: acc, step." in reason


def test_code_submitted_after_a_failed_baseline_becomes_main_only_once_it_has_a_score(owner):
    lab = Lab(owner, {"train.py": "CRASH"}).start()
    first_main = lab.status()["main"]
    assert lab.outcome({"train.py": "CRASH again"})["status"] == "failed"
    assert lab.status()["main"] == first_main

    mended = lab.outcome({"train.py": "LOSS = 2.0"})
    assert (mended["origin"], mended["status"]) == ("baseline", "merged")
    assert lab.status()["main"] == mended["commit"]
    assert lab.status()["agent"] == "idle"


def test_changing_the_command_retries_a_failed_baseline(owner):
    lab = Lab(owner, run="CRASH").start()
    ok(lab.change(run="python train.py"))
    assert [job["status"] for job in lab.settle().jobs()] == ["failed", "merged"]


def test_a_new_command_applies_to_the_mended_baseline_that_failed_without_it(owner):
    lab = Lab(owner, {"train.py": "SILENT"}, run="CRASH").start()
    lab.outcome({"train.py": "LOSS = 2.0"})
    ok(lab.change(run="python train.py"))
    assert lab.settle().status()["baseline"] == pytest.approx(2, abs=0.2)


def test_experiments_queued_behind_a_failed_baseline_are_judged_against_the_mended_one(owner):
    lab = Lab(owner, FILES | {"b.py": "CRASH"})
    early = lab.submit({"b.py": "LOSS = 3.0\n"})
    assert lab.start().job(early)["status"] == "ready"
    lab.outcome({"b.py": "LOSS = 0.0\n"})
    assert lab.job(early)["status"] == "discarded"


def test_a_cancelled_baseline_waits_for_a_person(owner):
    lab = Lab(owner)
    ok(lab.post("start/"))
    lab.work()
    ok(lab.act("cancel", lab.jobs()[0]))
    lab.work()
    assert [job["status"] for job in lab.jobs()] == ["cancelled"]
    assert [job["status"] for job in lab.start().jobs()] == ["cancelled", "merged"]
    assert "autolab start" in refusal(lab.act("retry", lab.jobs()[0]))


def test_an_empty_climb_with_no_model_says_what_it_waits_for_and_takes_submitted_code(owner):
    lab = Lab(owner, files={}, run="").start()
    assert lab.status()["agent"] == "no_llm"
    assert "AUTOLAB_MODEL" in lab.status()["reason"]
    assert "--run" in refusal(lab.try_to_submit(FILES))
    assert lab.outcome(FILES, run="python train.py")["status"] == "merged"
    assert lab.climb.run_command == "python train.py"


def test_a_failing_baseline_is_not_retried_for_ever_behind_another_trouble(owner):
    lab = Lab(owner, {"train.py": "CRASH"})
    lab.attach()
    ok(lab.post("start/"))
    ask_for_help(lab.climb, Climb.Trouble.MONEY, "No credit.")
    assert [job["status"] for job in lab.settle().jobs()] == ["failed"]
