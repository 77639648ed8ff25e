"""Main loses nothing, and the record says what it holds."""

import json

import pytest

from autolab.research.agent.history import history_of
from tests.support.lab import FILES, Lab, client_of, ok, refusal, upload
from tests.support.pages import Visitor

GAIN, HARM = "LOSS = -2.0\n", "LOSS = 0.7\n"


def report(lab):
    return lab.api.get(f"{lab.route}report/").text


def section(lab, heading):
    return report(lab).partition(f"## {heading}\n")[2].partition("\n## ")[0]


def done(lab, verb, job):
    job = ok(lab.act(verb, job))
    job = lab.settle().job(job)
    assert job["status"] == "merged", job["result"]
    return job


def break_the_baseline(lab):
    """A change of metric whose baseline fails."""
    ok(lab.change(metric="other"))
    lab.work()
    (machine,) = lab.machines
    ok(machine.finish(machine.claim(), ending="no_metric", exit_code=0))
    assert lab.settle().status()["agent"] == "needs_attention"


def combination_of(lab, jobs):
    (machine,) = lab.machines
    for run in [machine.claim() for _ in jobs]:
        ok(machine.finish(run))
    (combination,) = lab.settle().jobs(origin="combination")
    assert sorted(combination["made_from"]) == sorted(job["id"] for job in jobs)
    return combination


def marks(lab, *jobs):
    return [(job["merged_in"], job["reverted_in"]) for job in map(lab.job, jobs)]


# A mended baseline


def test_a_baseline_mended_in_a_folder_that_never_pulled_keeps_the_merges_since(lab):
    start = lab.status()["main"]
    lab.outcome({"a.py": GAIN})
    lab.outcome({"b.py": GAIN})
    break_the_baseline(lab)
    mended = lab.submit({"print.py": "other\n"}, on=start)
    assert lab.settle().files() == FILES | {"a.py": GAIN, "b.py": GAIN, "print.py": "other\n"}
    assert lab.job(mended)["commit"] == lab.status()["main"]

    # The workspace takes the commit in the reply for the one that its files are in step with.
    assert lab.files(mended["commit"]) == FILES | {"print.py": "other\n"}
    lab.outcome({"c.py": GAIN}, on=mended["commit"])
    assert lab.files() == FILES | dict.fromkeys(("a.py", "b.py", "c.py"), GAIN) | {"print.py": "other\n"}


def test_a_mended_baseline_that_conflicts_with_main_is_refused_with_the_way_out(lab):
    start = lab.status()["main"]
    lab.outcome({"a.py": GAIN})
    break_the_baseline(lab)
    problem = refusal(lab.try_to_submit({"a.py": HARM}, on=start))
    assert ("a.py" in problem, "autolab checkout main" in problem) == (True, True)
    assert lab.settle().files() == FILES | {"a.py": GAIN}


def test_only_an_admin_can_change_a_protected_file_by_mending_the_baseline(owner, teammate):
    lab = Lab(owner, FILES | {"train.py": "CRASH"}, protect=["c.py"]).start()
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    api, files = client_of(teammate), FILES | {"c.py": GAIN}
    sent = api.post(f"{lab.route}jobs/", {"upload": upload(api, files), "edited_from": lab.status()["main"]})
    assert "protected c.py" in refusal(sent, 403)
    lab.outcome(files)
    assert lab.files() == files


def test_a_researchers_failed_mend_is_not_tried_again_once_its_file_is_protected(owner, teammate):
    lab = Lab(owner, run="CRASH").start()
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    api = client_of(teammate)
    sent = {"upload": upload(api, FILES | {"c.py": GAIN}), "edited_from": lab.status()["main"]}
    ok(api.post(f"{lab.route}jobs/", sent))
    lab.settle()
    ok(lab.change(protect=["c.py"], run="python train.py"))
    assert (lab.settle().files(), lab.status()["agent"]) == (FILES, "idle")


def test_a_cancelled_mend_does_not_replace_code_that_was_pushed_after_it(owner):
    lab = Lab(owner, run="")
    ok(lab.act("cancel", lab.submit({"a.py": HARM}, run="python train.py")))
    pushed = FILES | {"b.py": GAIN}
    ok(lab.post("push/", upload=upload(lab.api, pushed), edited_from=lab.status()["main"]))
    ok(lab.change(run="python train.py"))
    assert lab.start().files() == pushed


def test_a_broken_mend_is_dropped_when_the_settings_go_back_to_ones_that_main_meets(lab):
    break_the_baseline(lab)
    lab.outcome({"a.py": "CRASH"})
    ok(lab.change(metric="loss"))
    assert (lab.settle().files(), lab.status()["agent"]) == (FILES, "idle")


# Reverts


def test_reverting_a_trial_that_was_merged_by_hand_puts_back_the_values_that_main_had_then(owner):
    lab = Lab(owner, tune=["train.py:LOSS=6.0..9.0"], autogen=True, max_experiments=1).start()
    (trial,) = lab.jobs(origin="tuner")
    ok(lab.change(autogen=False, max_experiments=None))
    lab.start().outcome({"train.py": "LOSS = 2.0\n"})
    merge = done(lab, "merge", trial)
    revert = done(lab, "revert", trial)
    assert lab.files() == FILES | {"train.py": "LOSS = 2.0\n"}
    assert marks(lab, trial, merge) == [(merge["id"], revert["id"]), (None, revert["id"])]


def test_a_revert_keeps_a_later_change_to_the_next_line_or_the_next_flag(owner):
    lab = Lab(owner, FILES | {"a.py": "LOSS = 0.0\nLOSS = 0.1\n"}, run="python train.py --x 1 --y 1").start()
    first = lab.outcome({"a.py": "LOSS = -2.0\nLOSS = 0.1\n"}, run="python train.py --x 2 --y 1")
    lab.outcome({"a.py": "LOSS = -2.0\nLOSS = -1.5\n"}, run="python train.py --x 2 --y 3")
    done(lab, "revert", first)
    assert (lab.files()["a.py"], lab.climb.run_command) == ("LOSS = 0.0\nLOSS = -1.5\n", "python train.py --x 1 --y 3")


def test_the_members_of_a_combination_can_be_reverted_one_by_one(lab):
    first, second = jobs = [lab.submit({name: GAIN}) for name in ("a.py", "b.py")]
    combination = combination_of(lab, jobs)
    done(lab, "revert", first)
    assert lab.files() == FILES | {"b.py": GAIN}
    assert [lab.job(job)["in_main"] for job in (first, second, combination)] == [False, True, True]
    done(lab, "revert", second)
    assert (lab.files(), lab.job(combination)["in_main"]) == (FILES, False)


def test_reverting_a_member_keeps_the_member_that_it_was_built_on(lab):
    first = lab.submit({"a.py": GAIN})
    second = lab.submit({"b.py": GAIN}, on=first["commit"])
    combination_of(lab, [first, second])
    done(lab, "revert", second)
    assert (lab.files(), lab.job(first)["in_main"]) == (FILES | {"a.py": GAIN}, True)


def test_a_revert_of_a_revert_brings_the_change_back_and_it_can_be_reverted_again(lab):
    job = lab.outcome({"a.py": GAIN})
    revert = done(lab, "revert", job)
    back = done(lab, "revert", revert)
    assert marks(lab, job, revert) == [(None, None), (None, back["id"])]
    assert (lab.files(), back["contains"]) == (FILES | {"a.py": GAIN}, [job["id"]])
    again = done(lab, "revert", job)
    assert (lab.files(), lab.job(job)["reverted_in"]) == (FILES, again["id"])


def test_merging_a_reverted_combination_by_hand_brings_its_members_back(lab):
    jobs = [lab.submit({name: GAIN}) for name in ("a.py", "b.py")]
    combination = combination_of(lab, jobs)
    done(lab, "revert", combination)
    merge = done(lab, "merge", combination)
    assert marks(lab, *jobs) == [(merge["id"], None)] * 2


def test_a_revert_is_neither_counted_nor_drawn_as_a_merge_and_the_baselines_code_is_no_gain(lab, owner):
    job = lab.outcome({"a.py": GAIN}, name="Lower a")
    revert = done(lab, "revert", job)
    status, visitor = lab.status(), Visitor(owner, lab.climb.get_absolute_url())
    assert status["best"] == status["baseline"]
    assert "The baseline" in visitor.text(of="score")
    assert "The baseline" in visitor.text("/")
    assert ", the baseline," in report(lab)

    assert status["tally"] == {"experiments": {"reverted": 1}, "follow_ups": 1, "merges": 1, "reverts": 1}
    chart = visitor.page().get_element_by_id("chart")
    drawn = {link.get("class"): link.get("href").split("/")[-2] for link in chart.xpath(".//a")}
    assert drawn == {"merge reverted": job["id"], "revert": revert["id"]}
    assert "Revert: Lower a" not in visitor.text(of="merges") + section(lab, "What was merged")
    assert "Revert: Lower a" in section(lab, "What was reverted")


# What a job contains


def test_a_job_built_on_a_harmful_one_says_so_and_so_does_the_harmful_one(lab, owner):
    harmful = lab.outcome({"a.py": HARM}, name="Harm")
    both = lab.outcome({"b.py": GAIN}, on=harmful["commit"], name="Help")
    assert "Harm" not in section(lab, "What did not help")
    assert "Harm" in section(lab, "What was merged")
    assert (both["status"], both["contains"]) == ("merged", [harmful["id"]])
    assert (lab.job(harmful)["merged_in"], lab.job(harmful)["in_main"]) == (both["id"], True)
    assert "Contains Harm" in Visitor(owner, lab.climb.get_absolute_url()).text(f"jobs/{both['id']}/", of="lineage")
    rows = json.loads(lab.api.get(f"{lab.route}export/json/").content)
    assert [(row["in_main"], row["contains"]) for row in rows[1:]] == [(True, ""), (True, harmful["id"])]

    told = {heading.partition(" ")[0]: lines for heading, lines in history_of(lab.climb, 10_000).items()}
    assert list(told) == ["confirmed", "in"]
    assert (f"Help (contains {harmful['id'][:8]})" in told["confirmed"], "Harm" in told["in"]) == (True, True)

    done(lab, "revert", harmful)
    assert (lab.files(), lab.job(both)["in_main"]) == (FILES | {"b.py": GAIN}, True)


@pytest.mark.parametrize("text", [FILES["a.py"], GAIN], ids=["undone", "overwritten"])
def test_a_job_does_not_contain_a_change_that_its_author_took_out(lab, text):
    first = lab.submit({"a.py": HARM})
    assert lab.submit({"a.py": text, "b.py": GAIN}, on=first["commit"])["contains"] == []


@pytest.mark.parametrize("text", ["", b"\0binary", "LOSS = 0.0\nMORE = 1\n"], ids=["deletion", "binary", "addition"])
def test_a_job_contains_what_is_left_of_a_whole_chain(lab, text):
    first = lab.submit({"a.py": text})
    second = lab.submit({"b.py": HARM}, on=first["commit"])
    third = lab.submit({"c.py": GAIN}, on=second["commit"])
    assert third["contains"] == [first["id"], second["id"]]
    assert lab.submit({"b.py": FILES["b.py"]}, on=third["commit"])["contains"] == [first["id"], third["id"]]


def test_a_soft_submission_stays_in_the_folder_and_so_in_the_next_job(lab):
    soft = lab.submit({"a.py": HARM}, soft=True)
    assert lab.submit({"a.py": HARM, "b.py": GAIN})["contains"] == [soft["id"]]
    assert lab.submit({"b.py": GAIN})["contains"] == []


def test_a_job_sent_alone_leaves_out_the_earlier_one_even_on_the_next_line(owner):
    lab = Lab(owner, FILES | {"a.py": "LOSS = 0.0\nLOSS = 0.1\n"}).start()
    harmful = lab.outcome({"a.py": "LOSS = 0.7\nLOSS = 0.1\n", "new.py": "x\n"})
    alone = lab.outcome({"a.py": "LOSS = 0.7\nLOSS = -2.0\n"}, on=harmful["commit"], alone=True)
    assert lab.files() == FILES | {"a.py": "LOSS = 0.0\nLOSS = -2.0\n"}
    assert (alone["contains"], lab.job(harmful)["in_main"]) == ([], False)


@pytest.mark.parametrize("soft", [False, True])
def test_the_last_submission_can_be_sent_again_alone(lab, soft):
    harmful = lab.submit({"a.py": HARM})
    both = lab.submit({"b.py": GAIN}, on=harmful["commit"], soft=soft)
    alone = lab.submit({"b.py": GAIN}, on=(harmful if soft else both)["commit"], alone=True)
    assert (lab.files(alone["commit"]), alone["contains"]) == (FILES | {"b.py": GAIN}, [])
    assert lab.submit({"c.py": GAIN}, on=alone["commit"])["contains"] == [alone["id"]]


def test_edits_inside_the_earlier_change_cannot_be_sent_alone(lab):
    first = lab.submit({"new.py": "def f():\n    return 1\n"})
    sent = lab.try_to_submit({"new.py": "def f():\n    return 2\n"}, on=first["commit"], alone=True)
    assert "new.py" in refusal(sent)
    assert len(lab.jobs()) == 2


def test_a_preview_names_what_a_submission_would_contain_and_queues_nothing(lab):
    first = lab.submit({"a.py": HARM})
    files = FILES | {"a.py": HARM, "b.py": GAIN}
    found = ok(lab.post("preview/", upload=upload(lab.api, files), edited_from=first["commit"]))
    assert ([job["id"] for job in found], len(lab.jobs())) == ([first["id"]], 2)


# Scores and words


@pytest.mark.parametrize(("condition", "breach"), [("verify==ok", "WRONG"), ("memory<=8", "MEMORY = 9")])
def test_a_job_that_broke_a_condition_has_no_score(owner, condition, breach):
    lab = Lab(owner, FILES | {"m.py": "MEMORY = 5\n"}, require=[condition]).start()
    job = lab.outcome({"a.py": GAIN, "m.py": breach})
    assert (job["status"], job["score"]) == ("discarded", None)
    assert job["runs"][0]["score"] == pytest.approx(3, abs=0.4)


def test_a_gain_is_positive_on_every_page(lab, owner):
    job, visitor = lab.outcome({"a.py": GAIN}), Visitor(owner, lab.climb.get_absolute_url())
    gain = f"+{job['evidence']['gain']:.3g}"
    assert [gain in visitor.text(path) for path in ("", "jobs/", f"jobs/{job['id']}/")] == [True] * 3


def test_a_trials_idea_stays_true_on_a_main_that_has_moved(owner):
    lab = Lab(owner, tune=["train.py:LOSS=1.0..2.0"]).start()
    lab.submit({"train.py": "LOSS = 4.0\n"})
    ok(lab.change(autogen=True, max_experiments=2))
    (trial,) = lab.settle().jobs(origin="tuner")
    assert trial["idea"] == f"The tuner sets LOSS to {trial['values']['train.py:LOSS']}."
    assert trial["idea"] in lab.climb.repository.line("log", "-1", "--format=%B", trial["commit"])
