import pytest

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Run
from tests.support.lab import FILES, Lab, ok, refusal

GAIN, LOSS = "LOSS = -2.0\n", "LOSS = 1.0\n"


def test_a_clear_gain_merges_and_shows_its_evidence(lab):
    job = lab.outcome({"a.py": GAIN})
    evidence = job["evidence"]
    assert job["status"] == "merged"
    assert lab.status()["main"] == job["commit"] == lab.climb.repository.line("rev-parse", "main")
    assert evidence["interval"][0] < evidence["gain"] == pytest.approx(2, abs=0.3)
    assert len(evidence["base_scores"]) >= 3
    assert "better by" in job["result"]
    assert job["review"] == "unreviewed"


def test_a_loss_is_discarded_after_one_run_and_keeps_its_ref(lab):
    main = lab.status()["main"]
    job = lab.outcome({"a.py": LOSS})
    assert (job["status"], len(job["runs"]), lab.status()["main"]) == ("discarded", 1, main)
    assert job["commit"] in lab.climb.repository.line("for-each-ref", f"refs/experiments/{job['id']}")


def test_a_crash_has_no_score(lab):
    job = lab.outcome({"a.py": "CRASH"})
    assert (job["status"], job["score"], job["runs"][0]["score"]) == ("failed", None, None)
    assert job["result"] == "The run crashed with exit code 1: RuntimeError: boom."


def test_a_lucky_run_of_a_change_that_does_nothing_is_not_merged(lab):
    job = lab.submit({"a.py": "# nothing\nLOSS = 0.0\n"})
    (machine,) = lab.machines
    ok(machine.finish(machine.claim(), **lab.scoring(noises_better=5)))
    job = lab.settle().job(job)
    assert job["status"] in ("discarded", "inconclusive")
    assert [run["purpose"] for run in job["runs"]][:2] == ["screen", "confirm"]


def test_a_huge_gain_that_does_not_repeat_never_moves_main(lab):
    main, job, (machine,) = lab.status()["main"], lab.submit({"a.py": LOSS}), lab.machines
    ok(machine.finish(machine.claim(), **lab.scoring(noises_better=40)))
    lab.work()
    assert (lab.job(job)["status"], lab.status()["main"]) == ("confirming", main)
    assert (lab.settle().job(job)["status"], lab.status()["main"]) == ("discarded", main)


def test_the_best_score_leaves_out_the_run_that_selected_it(lab):
    job = lab.submit({"a.py": GAIN})
    (machine,) = lab.machines
    ok(machine.finish(machine.claim(), ending="scored", measurement={"score": 1.0}))
    lab.settle().outcome({"b.py": LOSS})
    assert lab.job(job)["status"] == "merged"
    assert lab.status()["best"] == pytest.approx(3, abs=0.25)


def test_a_gain_on_an_older_main_is_run_on_the_new_one_before_it_merges(lab):
    first, second = lab.submit({"a.py": GAIN}), lab.submit({"b.py": GAIN})
    merged = lab.settle().job(second)
    assert [lab.job(first)["status"], merged["status"]] == ["merged", "merged"]
    assert merged["runs"][0]["commit"] == second["commit"] != merged["commit"]
    assert merged["runs"][-1]["commit"] == merged["commit"] == lab.status()["main"]
    assert lab.files() == FILES | {"a.py": GAIN, "b.py": GAIN}


def test_gains_that_gathered_meanwhile_are_confirmed_as_one_with_credit_on_each(lab):
    (machine,) = lab.machines
    jobs = [lab.submit({name: GAIN}) for name in ("a.py", "b.py", "c.py")]
    for run in [machine.claim() for _ in jobs]:
        ok(machine.finish(run))
    (combination,) = lab.settle().jobs(origin="combination")
    members = lab.jobs(merged_in=combination["id"])
    assert combination["status"] == "merged"
    assert sorted(member["id"] for member in members) == sorted(combination["made_from"])
    assert all(combination["id"][:8] in member["result"] for member in members)
    assert lab.files() == FILES | dict.fromkeys(("a.py", "b.py", "c.py"), GAIN)


def test_near_misses_end_inconclusive_and_then_merge_together(owner):
    names = [f"part{number}.py" for number in range(8)]
    lab = Lab(owner, FILES | dict.fromkeys(names, "LOSS = 0.0\n")).start()
    (machine,) = lab.machines
    for name in names:
        lab.submit({name: "LOSS = -0.2\n"})
        ok(machine.finish(machine.claim(), **lab.scoring(noises_better=1.6)))
        if lab.settle().jobs(origin="combination"):
            break
    (combination,) = lab.jobs(origin="combination")
    members = lab.jobs(merged_in=combination["id"])
    assert combination["status"] == "merged"
    assert len(members) > 1
    assert {member["status"] for member in members} == {"inconclusive"}


def test_locked_code_that_conflicts_ends_inconclusive_and_names_the_file(lab):
    lab.submit({"a.py": GAIN})
    second = lab.submit({"a.py": "LOSS = -3.0\n"})
    job = lab.settle().job(second)
    assert job["status"] == "inconclusive"
    assert "conflicts with main in a.py. Run `autolab pull`" in job["result"]


def test_code_submitted_on_top_of_an_experiment_does_not_conflict_with_it(lab):
    first = lab.submit({"a.py": GAIN})
    second = lab.submit({"a.py": "LOSS = -4.0\n"}, on=first["commit"])
    assert lab.settle().job(second)["status"] == "merged"
    assert lab.files()["a.py"] == "LOSS = -4.0\n"


def test_trying_one_change_and_then_another_in_its_place_keeps_both_gains(lab):
    first = lab.submit({"a.py": GAIN})
    lab.submit({"a.py": FILES["a.py"], "b.py": GAIN}, on=first["commit"])
    assert lab.settle().files() == FILES | {"a.py": GAIN, "b.py": GAIN}


def test_of_three_values_of_one_line_submitted_in_a_row_the_best_wins(lab):
    commit = None
    for value in (-2.0, 1.0, -4.0):
        commit = lab.submit({"a.py": f"LOSS = {value}\n"}, on=commit)["commit"]
    assert lab.settle().files()["a.py"] == "LOSS = -4.0\n"


def test_code_that_lost_to_a_conflict_can_be_submitted_again_on_the_new_main(lab):
    for value in (-2.0, -4.0):
        lab.submit({"a.py": f"LOSS = {value}\n"})
    assert lab.settle().outcome({"a.py": "LOSS = -4.0\n"})["status"] == "merged"


def test_a_command_given_to_one_submission_does_not_stick_to_the_next(lab):
    first = lab.submit({"a.py": LOSS}, run="CRASH")
    assert lab.submit({"b.py": GAIN}, on=first["commit"])["run"] == "python train.py"


def test_with_idle_slots_a_modest_gain_is_confirmed_at_once_and_then_measured_afresh(lab):
    job, (machine,) = lab.submit({"a.py": "LOSS = -0.6\n"}), lab.machines
    ok(machine.finish(machine.claim(), **lab.scoring(noises_better=3)))
    assert lab.settle().job(job)["status"] == "merged"
    assert lab.status()["best"] == Run.objects.get(revision__commit=job["commit"], purpose="repeat").score


def test_work_goes_on_from_a_merged_change_to_a_protected_file_and_cannot_undo_it(owner):
    lab = Lab(owner, protect=["c.py"]).start()
    stricter = lab.outcome({"c.py": "LOSS = 50.0\n"})
    ok(lab.act("merge", stricter))
    lab.settle()
    assert lab.outcome({"c.py": FILES["c.py"], "b.py": GAIN}, on=stricter["commit"])["status"] == "inconclusive"
    assert lab.outcome({"a.py": GAIN}, on=stricter["commit"])["evidence"]["gain"] == pytest.approx(2, abs=0.4)


def test_the_noise_is_learned_afresh_when_the_loss_has_halved(lab):
    lab.noise = 0.001
    lab.outcome({"a.py": "LOSS = -4.0\n"})
    assert lab.status()["noise"] < 0.01
    assert lab.outcome({"b.py": "LOSS = -0.05\n"})["status"] == "merged"


def test_a_merge_adopts_the_experiments_command(lab):
    assert lab.outcome({}, run="python train.py LOSS=-2.0")["status"] == "merged"
    assert lab.climb.run_command == "python train.py LOSS=-2.0"


def test_a_change_of_seed_never_merges(owner):
    lab = Lab(owner, FILES | {"seed.py": "SEED = 1\n"}).start()
    job = lab.submit({"seed.py": "SEED = 2\n", "a.py": "LOSS = 0.0  # Luckier.\n"})
    (machine,) = lab.machines
    ok(machine.finish(machine.claim(), ending="scored", measurement={"score": 1.0}))
    job = lab.settle().job(job)
    assert job["status"] == "discarded"
    assert "only a seed changed" in job["result"]


def test_a_script_that_ignores_the_seed_is_pointed_out_and_its_winner_runs_twice(owner):
    lab = Lab(owner, FILES | {"data.py": "import random\n"}, noise=0).start()
    job = lab.outcome({"a.py": "LOSS = -0.01\n"})
    assert (job["status"], len(job["runs"])) == ("merged", 2)
    assert "one seed only" in job["result"]
    assert "AUTOLAB_SEED" in lab.status()["warnings"][0]


def test_a_better_score_that_breaks_a_condition_is_discarded(owner):
    job = Lab(owner, require=["verify==ok"]).start().outcome({"a.py": GAIN + "WRONG"})
    assert (job["status"], job["result"]) == ("discarded", "The run broke a condition: verify was FAIL.")


def test_a_limit_on_another_number_holds(owner):
    lab = Lab(owner, FILES | {"m.py": "MEMORY = 5\n"}, require=["memory<=8"]).start()
    assert lab.outcome({"a.py": GAIN, "m.py": "MEMORY = 9\n"})["status"] == "discarded"
    assert lab.outcome({"a.py": GAIN, "m.py": "MEMORY = 7\n"})["status"] == "merged"


def test_a_candidate_that_crashes_in_confirmation_does_not_merge(lab):
    job = lab.submit({"a.py": "CRASH"})
    (machine,) = lab.machines
    ok(machine.finish(machine.claim(), **lab.scoring(noises_better=5)))
    job = lab.settle().job(job)
    assert (job["status"], job["score"]) == ("failed", None)
    assert job["result"].startswith("A confirming run crashed")


def test_a_main_that_stops_working_asks_for_help_instead_of_running_for_ever(lab):
    lab.submit({"a.py": "CRASH"})
    (machine,) = lab.machines
    for _ in ("screen", "confirm"):
        ok(machine.finish(machine.claim(), ending="scored", measurement={"score": 1.0}))
        lab.work()
    lab.settle().outcome({"b.py": "LOSS = 1.0\n"})
    assert "autolab revert" in lab.status()["reason"]


def test_another_hardware_class_screens_against_its_own_run_of_the_base(lab):
    lab.attach(name="other", cpu="Other CPU", offset=-3)
    job = lab.outcome({"a.py": LOSS}, node="other")
    assert (job["status"], job["score"]) == ("discarded", pytest.approx(3, abs=0.4))
    assert lab.status()["best"] == pytest.approx(5, abs=0.15)

    job = lab.outcome({"a.py": GAIN}, node="other")
    assert job["status"] == "merged"
    assert [run["hardware"] for run in job["runs"]][:2] == ["Other CPU", "Test CPU"]


def test_a_climb_whose_reference_class_is_gone_asks_for_help_and_can_move_to_another(lab):
    ok(lab.machines.pop().api.post("/api/v1/node/goodbye/"))
    lab.attach(name="other", cpu="Other CPU", offset=10)
    job = lab.outcome({"a.py": GAIN})
    assert job["status"] == "confirming"
    assert lab.status()["agent"] == "needs_attention"
    assert "A run needs Test CPU" in lab.status()["reason"]

    assert "They have: Other CPU" in refusal(lab.change(hardware="H100"))
    ok(lab.change(hardware="Other CPU"))
    assert lab.settle().job(job)["status"] == "merged"
    assert lab.status()["baseline"] == pytest.approx(15, abs=0.2)


def test_a_new_evaluation_version_measures_main_again_and_never_compares_old_scores(lab):
    old = lab.outcome({"a.py": GAIN})
    waiting = lab.submit({"b.py": GAIN})
    lab.run_one()
    lab.machines[0].offset = 100
    assert ok(lab.change(eval="python evaluate.py"))["evaluation"] != old["evidence"]["evaluation"]
    assert lab.status()["best"] is None

    assert lab.settle().job(waiting)["evidence"]["base_scores"][0] == pytest.approx(103, abs=0.4)
    assert lab.job(waiting)["status"] == "merged"
    assert lab.status()["baseline"] == pytest.approx(103, abs=0.2)
    assert lab.job(old)["score"] == old["score"]


def test_a_setting_that_does_not_define_the_score_keeps_the_measurements(lab):
    before = lab.status()
    ok(lab.change(timeout_s=60, constraints="Be brief."))
    after = lab.settle().status()
    assert (after["evaluation"], after["best"]) == (before["evaluation"], before["best"])


def test_changing_mains_command_measures_main_again(lab):
    lab.outcome({"a.py": GAIN})
    ok(lab.change(run="python train.py LOSS=10.0"))
    assert lab.status()["best"] is None
    assert lab.settle().status()["best"] == pytest.approx(13, abs=0.3)


def test_a_persons_change_to_a_protected_file_is_not_compared_until_they_merge_it(owner):
    lab = Lab(owner, protect=["c.py"]).start()
    version = lab.status()["evaluation"]
    job = lab.outcome({"c.py": GAIN})
    assert job["status"] == "inconclusive"
    assert "protected c.py" in job["result"]

    ok(lab.act("merge", job))
    status = lab.settle().status()
    assert status["evaluation"] != version
    assert status["baseline"] == status["best"] == pytest.approx(3, abs=0.2)


def test_with_one_repeat_a_better_run_merges_and_the_person_is_told_the_price(owner):
    lab = Lab(owner, repeats=1, min_gain=0.5).start()
    assert "luck" in " ".join(lab.created["warnings"])
    assert lab.outcome({"a.py": "LOSS = -0.1\n"})["status"] != "merged"
    assert lab.outcome({"a.py": GAIN})["status"] == "merged"
    assert Run.objects.count() == 3


def test_the_sweep_repairs_a_branch_that_was_left_behind(lab):
    first = lab.status()["main"]
    job = lab.outcome({"a.py": GAIN})
    lab.climb.repository.run("update-ref", "refs/heads/main", first)
    sweep()
    assert lab.climb.repository.line("rev-parse", "main") == job["commit"]
