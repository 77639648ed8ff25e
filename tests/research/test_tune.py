import pytest
from django.utils import timezone

from autolab.climbs.models import Job
from autolab.research.tuner import tune
from tests.support.lab import FILES, Lab, ok

SPEC = "train.py:LOSS=1.0..9.0"


def test_trials_are_ordinary_experiments_that_change_only_the_value_and_climb(owner):
    files = FILES | {"train.py": "# Settings.\r\nLOSS = 5.0  # A guess.\r\n"}
    lab = Lab(owner, files, tune=[SPEC], autogen=True, max_experiments=6).start()
    trials, status = lab.jobs(origin="tuner"), lab.status()
    assert len(trials) == 6
    for trial in trials:
        value = trial["values"]["train.py:LOSS"]
        assert lab.files(trial["commit"]) == files | {"train.py": f"# Settings.\r\nLOSS = {value}  # A guess.\r\n"}
    assert status["status"] == "completed"
    assert status["best"] < status["baseline"] - 1


def test_a_flag_is_tuned_in_the_run_command(owner):
    lab = Lab(
        owner,
        run="python train.py --LOSS=4.0",
        tune=["arg:--LOSS=0.1..5.0"],
        autogen=True,
        max_experiments=5,
        repeats=1,
    ).start()
    assert float(lab.climb.run_command.rpartition("=")[2]) < 4
    assert lab.files() == FILES


def test_a_trial_is_carried_onto_a_main_that_has_moved_by_setting_its_value_again(owner):
    lab = Lab(owner, tune=["train.py:LOSS=1.0..2.0"]).start()
    lab.submit({"train.py": "LOSS = 5.0  # The same line.\n", "a.py": "LOSS = -2.0\n"})
    ok(lab.change(autogen=True, max_experiments=2))
    (trial,) = lab.settle().jobs(origin="tuner")
    assert trial["status"] == "merged"
    assert lab.files()["train.py"] == f"LOSS = {trial['values']['train.py:LOSS']}  # The same line.\n"
    assert lab.files()["a.py"] == "LOSS = -2.0\n"


def test_a_tuner_that_has_tried_every_value_rests(owner):
    lab = Lab(owner, FILES | {"n.py": "LAYERS = 1\n"}, tune=["n.py:LAYERS=1..3"], autogen=True, repeats=1).start()
    assert sorted(trial["values"]["n.py:LAYERS"] for trial in lab.jobs(origin="tuner")) == [2, 3]
    assert lab.status()["agent"] == "no_llm"


def test_a_tuned_name_that_a_merge_removed_asks_for_help(owner):
    lab = Lab(owner, tune=[SPEC], repeats=1).start()
    lab.outcome({"train.py": "LOST = 1.0\n"})
    ok(lab.change(autogen=True))
    assert "The tuner cannot go on" in lab.settle().status()["reason"]
    ok(lab.change(tune=[]))
    assert lab.settle().status()["agent"] == "no_llm"


@pytest.mark.parametrize(("run", "warned"), [("python train.py --lr 0.5", True), ("python train.py", False)])
def test_a_flag_that_overrides_a_tuned_default_is_warned_about(owner, run, warned):
    files = {"train.py": 'parser.add_argument("--lr", type=float, default=0.1)\n'}
    assert bool(Lab(owner, files, run=run, tune=["train.py:lr=0.01..1:log"]).created["warnings"]) == warned


def test_with_a_model_too_both_propose(model, owner):
    lab = Lab(owner, tune=[SPEC], autogen=True)
    lab.attach(slots=2)
    ok(lab.post("start/"))
    lab.settle(until=lambda: model.requests)
    assert len(lab.jobs(origin="tuner")) == 1
    assert "leave their values to it" in model.asked("plan")[0].text


def test_choices_and_switches_are_each_tried_and_shown_as_written(owner, client):
    files = FILES | {"train.py": "LOSS = 5.0\nimport n\n", "n.py": "SCHEDULE = 'step'\n"}
    specs = ["n.py:SCHEDULE=step,null", "arg:--amp=true,false"]
    lab = Lab(owner, files, tune=specs, autogen=True, repeats=1, noise=0).start()
    trials = {trial["name"]: trial for trial in lab.jobs(origin="tuner")}
    assert {name: (lab.files(trial["commit"])["n.py"], trial["run"]) for name, trial in trials.items()} == {
        "SCHEDULE=step, --amp=true": ("SCHEDULE = 'step'\n", "python train.py --amp"),
        "SCHEDULE=null, --amp=true": ("SCHEDULE = None\n", "python train.py --amp"),
        "SCHEDULE=null, --amp=false": ("SCHEDULE = None\n", "python train.py"),
    }
    trial = trials["SCHEDULE=null, --amp=true"]
    assert trial["values"] == {"n.py:SCHEDULE": None, "arg:--amp": True}
    client.force_login(owner)
    page = client.get(Job.objects.get(pk=trial["id"]).get_absolute_url(), SERVER_NAME="localhost").text
    assert "SCHEDULE</code> null" in page
    assert "--amp</code> true" in page


def test_a_stopped_trial_is_a_poor_point_that_is_not_tried_again_and_needs_no_help(owner):
    lab = Lab(owner, FILES | {"n.py": "N = 1\n"}, tune=["n.py:N=1..9"], repeats=1).start()
    for limit in range(50, 60):
        ok(lab.change(autogen=True, max_experiments=limit))  # Any change has the climb refill its queue.
        lab.work()
        for job in lab.climb.jobs.filter(origin="tuner", status="ready"):  # It ends with no score and no full run.
            job.runs.update(status="cancelled")
            Job.objects.filter(pk=job.pk).update(status="discarded", ended_at=timezone.now())
    assert sorted(trial["values"]["n.py:N"] for trial in lab.jobs(origin="tuner")) == list(range(2, 10))
    assert [trial.failed for trial in tune._trials(lab.climb)] == [False, *[True] * 8]
    assert lab.climb.trouble == ""


def test_status_warns_once_a_merge_stops_using_the_tuned_file(owner):
    files = {"train.py": "import n\nLOSS = 5.0\n", "n.py": "N = 1\n"}
    lab = Lab(owner, files, tune=["n.py:N=1..9"], repeats=1).start()
    assert not any("no effect" in warning for warning in lab.status()["warnings"])
    lab.outcome({"train.py": "LOSS = 1.0\n"})
    assert any(warning.startswith("n.py:N may have no effect") for warning in lab.status()["warnings"])
