"""Second tries: of code that crashed or broke a condition, and of an analysis that failed."""

import pytest

from autolab.climbs.models import Job, Step
from tests.support.lab import FILES, Lab, ok
from tests.support.model import call


def write(content):
    return [call("write_file", path="a.py", content=content), call("finish")]


def repair(note):
    return [call("submit_analysis", explanation="It went wrong.", repair=note)]


def outcome_of_idea(lab):
    job = ok(lab.post("jobs/", idea="Lower the loss."))
    return lab.settle().job(job)


@pytest.mark.parametrize(("mistake", "told"), [("WRONG = 1", "verify was FAIL"), ("MEMORY = 9.0", "breaks memory<=5")])
def test_a_run_that_breaks_a_condition_is_repaired(owner, model, mistake, told):
    files = FILES | {"train.py": "LOSS = 5.0\nMEMORY = 1.0\n"}
    lab = Lab(owner, files, repeats=1, require=["memory<=5"], small_model="local:small").start()
    model.will("code", [call("write_file", path="z.py", content=f"LOSS = -2.0\n{mistake}\n"), call("finish")])
    model.will("code", [call("edit_file", path="z.py", old=mistake, new=""), call("finish")])
    model.will("analyze", repair("Drop that line."))
    job = outcome_of_idea(lab)
    analysis = model.asked("analyze")[0]
    assert ("in `repair`" in analysis.text, analysis.body["model"]) == (True, "scripted")
    assert told in model.asked("code")[1].text
    assert (job["status"], len(job["runs"])) == ("merged", 2)


def test_a_warning_about_code_that_was_then_repaired_reaches_neither_the_review_nor_the_result(lab, model):
    model.will("code", write("CRASH\n"), write("LOSS = -2.0\n"))
    model.will("analyze", repair("Write it elsewhere."))
    job, (box,) = ok(lab.post("jobs/", idea="Lower the loss.")), lab.machines
    for warning in ("The sandbox blocked it.", "It read your folder."):
        lab.work()
        run = box.claim()
        ok(box.finish(run, **box.outcome_of(run), warnings=[warning]))
    job = lab.settle().job(job)
    assert ["sandbox blocked" in asked.text for asked in model.asked("analyze")] == [True, False]
    assert (job["status"], "sandbox" in job["result"], "your folder" in job["result"]) == ("merged", False, True)


def test_a_run_that_merely_lost_is_not_repaired(lab, model):
    model.will("code", write("LOSS = 2.0\n"))
    model.will("analyze", repair("Try a lower value."))
    assert (outcome_of_idea(lab)["status"], len(model.asked("code"))) == ("discarded", 1)


def test_the_coder_sees_only_the_latest_repair_note_and_each_reason_stays_on_record(lab, model):
    model.will("code", *(write(f"CRASH{number}\n") for number in range(3)))
    model.will("analyze", repair("Fix the name."), repair("Fix the shape."))
    job = outcome_of_idea(lab)
    assert ["Fix the name." in asked.text for asked in model.asked("code")] == [False, True, False]
    assert "Fix the shape." in model.asked("code")[2].text
    first, second, third = (step.state["reason"] for step in Step.objects.filter(kind="code"))
    assert (first, "boom" in second, "Fix the name." in second, "Fix the shape." in third) == ("", True, True, True)
    assert Job.objects.get(pk=ok(lab.act("retry", job))["id"]).instructions == ""


def test_a_repair_starts_with_the_log_and_one_that_is_given_up_still_counts(lab, model):
    model.will("code", write("CRASH\n"), [call("give_up", reason="The idea is unsound.")])
    model.will("analyze", repair("Fix the name."))
    ok(lab.change(max_experiments=1))
    job = ok(lab.post("jobs/", idea="Lower the loss."))
    lab.work()
    (box,) = lab.machines
    box.log(run := box.claim(), 0, b'File "a.py", line 1\n')
    ok(box.finish(run))
    assert lab.settle().status()["status"] == "completed"
    assert 'File "a.py", line 1' in model.asked("code")[1].text
    assert "RuntimeError: boom" in lab.job(job)["result"]


@pytest.mark.parametrize(
    ("value", "failures", "ending"),
    [
        (-2.0, 1, ("discarded", "vetoed", 2)),
        (-2.0, 2, ("merged", "unreviewed", 2)),
        (2.0, 1, ("discarded", "unreviewed", 1)),
    ],
)
def test_a_failed_analysis_is_tried_once_more_if_the_experiment_could_merge(lab, model, value, failures, ending):
    model.will("analyze", *[[call("no_such_tool")]] * 4 * failures)
    model.functions["analyze"] = [call("submit_analysis", explanation="Fine.", veto="It prints its own score.")]
    job = lab.outcome({"a.py": f"LOSS = {value}\n"})
    assert (job["status"], job["review"], Step.objects.filter(kind="analyze").count()) == ending
