from tests.support.lab import FILES, ok, refusal

GAIN = "LOSS = -2.0\n"


def test_a_person_can_merge_a_change_that_only_simplifies_and_it_runs_first(lab):
    simpler = lab.outcome({"a.py": ""})
    assert simpler["status"] != "merged"
    main = lab.status()["main"]

    merge = ok(lab.act("merge", simpler))
    lab.work()
    assert lab.status()["main"] == main

    merge = lab.settle().job(merge)
    assert (merge["status"], merge["made_from"], merge["author"]) == ("merged", [simpler["id"]], "owner")
    assert merge["runs"][0]["commit"] == lab.status()["main"]
    assert merge["result"].startswith("Merged by hand by owner.")
    assert (lab.job(simpler)["status"], lab.job(simpler)["merged_in"]) == (simpler["status"], merge["id"])
    assert "leave main as it is" in refusal(lab.act("merge", simpler))


def test_not_even_a_person_can_merge_code_that_crashes(lab):
    main = lab.status()["main"]
    merge = ok(lab.act("merge", lab.outcome({"a.py": "CRASH"})))
    assert (lab.settle().job(merge)["status"], lab.status()["main"]) == ("failed", main)


def test_a_revert_takes_out_one_change_and_keeps_later_ones(lab):
    first = lab.outcome({"a.py": GAIN})
    lab.outcome({"b.py": GAIN})
    revert = ok(lab.act("revert", first))
    assert "already under way" in refusal(lab.act("revert", first))
    assert lab.settle().job(revert)["status"] == "merged"
    assert lab.files() == FILES | {"b.py": GAIN}
    assert lab.job(first)["reverted_in"] == revert["id"]


def test_a_revert_that_conflicts_is_refused_by_name(lab):
    first = lab.outcome({"a.py": GAIN})
    lab.outcome({"a.py": "LOSS = -4.0\n"})
    assert "a.py" in refusal(lab.act("revert", first))


def test_two_overrulings_take_their_turns(lab):
    jobs = [lab.outcome({name: "LOSS = 1.0\n"}) for name in ("a.py", "b.py")]
    merges = [ok(lab.act("merge", job)) for job in jobs]
    assert [lab.settle().job(merge)["status"] for merge in merges] == ["merged", "merged"]
    assert lab.files() == FILES | dict.fromkeys(("a.py", "b.py"), "LOSS = 1.0\n")


def test_only_ended_jobs_can_be_merged_and_only_merged_ones_reverted(lab):
    job = lab.submit({"a.py": "LOSS = 1.0\n"})
    assert "still ready" in refusal(lab.act("merge", job))
    assert "nothing to revert" in refusal(lab.act("revert", lab.settle().job(job)))
    assert "nothing to revert" in refusal(lab.act("revert", lab.jobs()[0]))


def test_a_retry_is_a_new_job_on_todays_main(lab):
    cancelled = ok(lab.act("cancel", lab.submit({"a.py": GAIN}, idea="Lower a.")))
    main = lab.outcome({"b.py": GAIN})["commit"]
    retry = ok(lab.act("retry", cancelled))
    assert (retry["base"], retry["idea"], retry["made_from"]) == (main, "Lower a.", [cancelled["id"]])
    assert (lab.settle().job(retry)["status"], lab.job(cancelled)["status"]) == ("merged", "cancelled")
    assert "Main already has" in refusal(lab.act("retry", cancelled))
