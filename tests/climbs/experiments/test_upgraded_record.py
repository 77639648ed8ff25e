"""What 0.1.0 stored wrongly reads rightly after the upgrade. Its faulty moves are made here as it made them."""

import pytest
from django.apps import apps
from django.db.migrations.state import ProjectState
from django.utils import timezone

from autolab.climbs.experiments import upgrades
from autolab.climbs.experiments.actions import revisions
from autolab.climbs.experiments.queries import main_history
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision
from tests.support.lab import FILES, Lab, ok

GAIN, HARM = "LOSS = -2.0\n", "LOSS = 0.7\n"


@pytest.fixture(scope="module")
def old_models():
    """As the migration has them: with fields, and without methods."""
    return ProjectState.from_apps(apps).apps


@pytest.fixture
def upgrade(old_models):
    def upgrade():
        Job.objects.update(contains=[], removes=[])
        upgrades.complete_record(old_models.get_model("climbs", "Climb").objects.get())
        main_history._latest_of.cache_clear()  # A server starts after its migrations.

    return upgrade


def force_main(lab, origin, files, source=None):
    climb = lab.climb
    job = climb.jobs.create(origin=origin, status="merged", name=origin, ended_at=timezone.now())
    job.sources.set([source["id"]] if source else [])
    tree = climb.repository.tree_with_files(climb.main.tree, {path: text.encode() for path, text in files.items()})
    job.revision = revisions.commit(climb, job, Draft(tree, climb.run_command, ""), climb.main)
    job.revision.became_main_at = timezone.now()
    job.revision.save()
    job.save()
    Climb.objects.update(head=job.revision)
    return job.id


def record(lab):
    return [[job[key] for key in ("contains", "removes", "in_main", "merged_in", "reverted_in")] for job in lab.jobs()]


def test_contents_and_marks_are_worked_out_as_they_would_have_been_stored(lab, upgrade):
    harmful = lab.outcome({"a.py": HARM})
    both = lab.outcome({"b.py": GAIN}, on=harmful["commit"])
    lab.submit({"a.py": FILES["a.py"], "c.py": HARM}, on=harmful["commit"])
    revert = ok(lab.act("revert", both))
    lab.settle()
    for verb, job in (("revert", revert), ("revert", harmful), ("merge", harmful)):
        ok(lab.act(verb, job))
        lab.settle()
    stored = record(lab)
    Job.objects.update(merged_in=None, reverted_in=revert["id"])
    upgrade()
    assert record(lab) == stored


def test_merges_that_a_mended_baseline_dropped_are_no_longer_said_to_be_in_main(lab, upgrade):
    kept, lost = lab.outcome({"a.py": GAIN}), lab.outcome({"b.py": GAIN})
    mend = force_main(lab, "baseline", {"b.py": FILES["b.py"], "print.py": "x\n"})
    upgrade()
    assert (lab.job(kept)["in_main"], lab.job(lost)["in_main"], lab.job(lost)["reverted_in"]) == (True, False, mend)
    ok(lab.act("merge", lost))
    assert lab.settle().files() == FILES | {"a.py": GAIN, "b.py": GAIN, "print.py": "x\n"}


def test_a_mend_from_an_old_folder_that_was_waiting_at_the_upgrade_does_not_replace_main(lab, upgrade):
    lab.outcome({"a.py": GAIN})
    ok(lab.change(metric="other"))
    lab.work()
    ok(lab.act("cancel", lab.jobs()[-1]))
    mend = lab.submit({"a.py": FILES["a.py"], "print.py": "x\n"})  # As 0.1.0 stored it: the old files, on today's main.
    upgrade()
    assert (lab.settle().files(), lab.job(mend)["status"]) == (FILES | {"a.py": GAIN}, "cancelled")


def test_nor_are_gains_that_the_revert_of_a_trial_dropped(owner, upgrade):
    lab = Lab(owner, tune=["train.py:LOSS=6.0..9.0"], autogen=True, max_experiments=1).start()
    (trial,) = lab.jobs(origin="tuner")
    ok(lab.change(autogen=False, max_experiments=None))
    gain = lab.start().outcome({"train.py": "LOSS = 2.0\n"})
    ok(lab.act("merge", trial))
    revert = force_main(lab.settle(), "revert", FILES, source=trial)
    Job.objects.filter(pk=trial["id"]).update(idea="The tuner changes LOSS from 5.0 to 7.")
    upgrade()
    assert [lab.job(job)["reverted_in"] for job in (trial, gain)] == [revert, revert]
    assert lab.job(trial)["idea"] == trial["idea"]


def test_a_command_that_was_changed_after_a_merge_is_not_the_climbs_gain(lab, upgrade):
    lab.outcome({"a.py": GAIN})
    changed = revisions.with_commands(lab.climb.main, "python train.py LOSS=-1.0", "")
    Revision.objects.filter(pk=changed.pk).update(became_main_at=timezone.now())
    Climb.objects.update(head=changed)
    version = lab.start().status()["evaluation"]
    upgrade()
    status = lab.status()
    assert (status["baseline"], status["evaluation"]) == (status["best"], version)
    assert status["best"] == pytest.approx(2, abs=0.3)


def test_the_score_of_a_job_that_broke_a_condition_is_cleared(owner, upgrade):
    lab = Lab(owner, require=["verify==ok"]).start()
    broke, lost = lab.outcome({"a.py": GAIN + "WRONG"}), lab.outcome({"a.py": HARM})
    Job.objects.filter(pk=broke["id"]).update(score=3)
    upgrade()
    assert (lab.job(broke)["score"], lab.job(lost)["score"]) == (None, lost["score"])
