import itertools

import pytest
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Climb, Job
from autolab.memory import actions
from autolab.research.llm.loop import PROMPT_CHARACTERS
from tests.support.lab import FILES, Lab, ok, refusal
from tests.support.model import Raw, call

_numbers = itertools.count()


def propose(*names, **options):
    return call(
        "propose_experiments", experiments=[{"name": name, "idea": f"Try {name}."} for name in names], **options
    )


def queue(lab):
    return [job["name"] for job in ok(lab.api.get(f"{lab.route}queue/"))]


@pytest.fixture
def planned(lab, model):
    """Two of the agent's experiments are coded and waiting, which fills the queue of one slot."""
    model.functions["code"] = lambda _: [
        call("write_file", path=f"n{next(_numbers)}.py", content="LOSS = 1.0"),
        call("finish"),
    ]
    model.will("plan", [propose("one", "two")])
    ok(lab.change(autogen=True))
    lab.work()
    assert queue(lab) == ["one", "two"]
    return {job["name"]: job for job in lab.jobs()}


def plan(lab, model, *replies):
    """Do one plan, and nothing else."""
    model.will("plan", *replies, [propose("one")])
    ok(lab.change(autogen=True))
    lab.work_once("advance")
    lab.work_once("plan")


def test_a_message_to_a_stopped_climb_is_kept_and_makes_the_planner_revise_a_full_queue(lab, model, planned):
    ok(lab.post("stop/"))
    ok(lab.post("say/", text="Focus on the tokenizer next."))
    lab.work()
    assert len(model.asked("plan")) == 1

    model.will(
        "plan", [call("withdraw", id=planned["two"]["id"][:8], reason="Not now."), propose("tokenizer", go_first=True)]
    )
    ok(lab.post("start/"))
    lab.work()
    assert all("Focus on the tokenizer next." in model.asked(role)[-1].text for role in ("plan", "code"))
    assert queue(lab) == ["tokenizer", "one"]
    assert lab.job(planned["two"])["result"] == "The planner took it out of the queue. Not now."
    assert len(model.asked("plan")) == 2


def test_the_planner_cannot_withdraw_what_a_person_queued_or_moved(lab, model, planned):
    theirs = lab.submit({"a.py": "x"}, name="theirs")
    ok(lab.act("top", planned["two"]))
    ok(lab.post("say/", text="Hurry."))
    model.will("plan", [call("withdraw", id=job["id"], reason="No.") for job in (theirs, planned["two"])], [propose()])
    lab.work()
    assert model.asked("plan")[-1].text.count("is not yours to withdraw") == 2
    assert queue(lab) == ["two", "theirs", "one"]
    assert lab.machines[0].claim()["job"] == planned["two"]["id"]
    assert "not in the queue" in refusal(lab.act("top", planned["two"]))


def test_with_autogen_off_only_what_people_queue_is_run(lab, planned):
    lab.submit({"a.py": "LOSS = 1.0\n"}, name="theirs")
    ok(lab.change(autogen=False))
    assert [job["name"] for job in lab.settle().jobs() if job["runs"]] == ["Baseline", "theirs"]
    assert lab.status()["agent"] == "idle"


def test_the_planner_reads_peoples_memories_word_for_word(lab, model, planned):
    model.will("plan", [propose()])
    ok(lab.post("memories/", text="# Tried\n- Warmup:  no gain."))
    lab.work()
    assert "## Tried (from owner)\n# Tried\n- Warmup:  no gain." in model.asked("plan")[-1].text


def test_the_planner_reads_its_summary_and_titles_and_can_search_and_open_the_rest(lab, model):
    job, cited = Job.objects.first(), [{"url": "https://example.org/muon", "title": "Muon"}]
    report = actions.save_report(job, "On optimizers", "Filler.\n" * 4000 + "Orthogonalizing helps [1].", cited)
    actions.save_summary(lab.climb, "Wider is better.")
    looks = [call("search_memory", words="orthogonalized")], [call("read_memory", id=report.short_id, page=2)]
    plan(lab, model, *looks)
    first, found, opened = (request.last for request in model.asked("plan"))
    assert all(words in first for words in ("Wider is better.", f"{report.short_id} On optimizers"))
    assert ["Orthogonalizing helps [1]." in text for text in (first, found, opened)] == [False, True, True]
    assert opened.startswith("<data")
    assert "[1] Muon, https://example.org/muon" in opened


def test_the_planner_is_told_which_memories_did_not_fit_and_a_short_one_always_does(lab, model):
    ok(lab.post("memories/", text="Never use more than 2 GPUs"))
    first, *_ = [ok(lab.post("memories/", text=letter * 20_000, title=f"Part {letter}")) for letter in "wxyz"]
    plan(lab, model)
    prompt = model.asked("plan")[-1].last
    assert [letter * 20_000 in prompt for letter in "wxyz"] == [False, True, True, True]
    assert all(words in prompt for words in ("2 GPUs", "Not shown: 1 more", f"- {first['id'][:8]} Part w"))


def test_people_are_told_when_a_small_model_cannot_read_all_that_they_wrote(lab, model):
    too_long = Raw(400, {"error": {"message": "This model's maximum context length is 8192 tokens."}})
    assert [ok(lab.post("memories/", text=letter * 20_000))["warnings"] for letter in "xy"] == [[], []]
    plan(lab, model, too_long)
    (warning,) = ok(lab.api.get(f"{lab.route}memories/summary/"))["warnings"]
    assert "21,000 characters" in warning
    assert lab.climb.events.get(kind="memory_outgrown").text == warning


def test_null_stands_for_an_argument_that_is_left_out_at_any_depth(lab, model):
    idea = {"name": "Nulls", "idea": "Try it.", "instructions": None, "references": None}
    plan(lab, model, [call("propose_experiments", experiments=[idea], go_first=None)])
    assert queue(lab) == ["Nulls"]


def test_a_dead_end_is_not_queued_again(lab, model, planned):
    model.will("plan", [propose("ONE")], [propose("three", "three", "one")])
    lab.run_one()
    lab.work()
    assert "new to this climb" in model.asked("plan")[-1].last
    assert queue(lab) == ["two", "three"]


def test_the_planner_may_wait_for_a_result_while_it_has_something_queued(lab, model, planned):
    model.will("plan", [propose()], [propose("three")])
    (box,) = lab.machines
    run = box.claim()
    sweep()
    lab.work()
    assert (len(model.asked("plan")), queue(lab)) == (2, ["two"])
    ok(box.finish(run))
    lab.work()
    assert queue(lab) == ["two", "three"]


def test_results_that_were_waiting_at_a_stop_stay_waiting_and_later_ones_are_analyzed(lab, model):
    early, late = (lab.submit({name: "LOSS = 1.0\n"}) for name in ("a.py", "b.py"))
    lab.run_one()
    lab.work("advance")
    run = lab.machines[0].claim()
    ok(lab.post("stop/"))
    ok(lab.machines[0].finish(run))
    assert [lab.settle().job(job)["status"] for job in (early, late)] == ["analyzing", "discarded"]
    assert lab.status()["agent"] == "stopped"
    assert lab.start().job(early)["status"] == "discarded"


def test_the_planner_hands_numbers_to_the_tuner_with_a_budget(lab, model):
    model.functions["code"] = [call("give_up", reason="No.")]
    hand_over = [call("hand_to_tuner", ranges=[f"train.py:{name}=1.0..4.0"], trials=3) for name in ("LOS", "LOSS")]
    model.will("plan", [hand_over[0], propose("one")], [hand_over[1], propose("one")])
    ok(lab.change(autogen=True))
    lab.settle()
    assert "no setting named LOS" in model.asked("plan")[1].text
    assert len(lab.jobs(origin="tuner")) == 3
    assert lab.status()["best"] < 4.3
    assert lab.climb.agent_tune == []


def test_the_planner_is_told_when_a_choice_that_it_hands_over_may_have_no_effect(lab, model):
    model.functions["code"] = [call("give_up", reason="No.")]
    model.will("plan", [call("hand_to_tuner", ranges=["a.py:LOSS=0,1"], trials=1)], [propose("one")])
    ok(lab.change(autogen=True))
    lab.settle()
    assert "a.py:LOSS may have no effect" in model.asked("plan")[1].text


def test_the_planner_may_suggest_a_short_run_which_only_a_person_switches_on(lab, model):
    model.functions["code"] = [call("give_up", reason="No.")]
    model.will("plan", [call("suggest_short_run", command="{run} --steps 20"), propose("one")])
    Climb.objects.update(run_s=600)
    ok(lab.change(autogen=True))
    lab.work()
    assert lab.climb.screen_command == ""
    assert "{run} --steps 20" in " ".join(lab.status()["warnings"])
    ok(lab.change(screen=""))
    assert "--steps" not in " ".join(lab.status()["warnings"])


def test_the_prompt_fits_its_budget_at_ten_thousand_experiments_and_five_thousand_files(owner, model):
    lab = Lab(owner, FILES | {f"src/part{n % 50}/module{n}.py": "x = 1\n" for n in range(5000)}, repeats=1)
    (box,) = [lab.attach()]
    ok(lab.post("start/"))
    lab.work()
    ok(box.finish(box.claim(), ending="scored", measurement={"score": 5}))
    lab.work()
    words = {
        "climb": lab.climb,
        "origin": "agent",
        "idea": "An idea. " * 50,
        "notes": "A note. " * 50,
        "ended_at": timezone.now(),
    }
    statuses = itertools.cycle(["merged", "discarded", "inconclusive", "failed"])
    Job.objects.bulk_create(Job(name=f"Experiment {n}", status=next(statuses), **words) for n in range(10_000))
    ok(lab.change(autogen=True))
    lab.work_once("advance")
    lab.work_once("plan")
    prompt = model.requests[0].last
    assert len(prompt) < PROMPT_CHARACTERS
    assert all(f'name="{group}' in prompt for group in ("confirmed gains", "near misses", "losses", "crashes"))
    assert all(text in prompt for text in ("Experiment 9999", "src/part7/ (100 files)", "on a plateau"))


def test_a_result_keeps_only_the_sentences_whose_numbers_are_in_the_record(lab, model):
    words = "The loss rose by 37.5%. It set LOSS to 3.0. That hurt. It would hurt again."
    model.will("analyze", [call("submit_analysis", explanation=words)])
    assert lab.outcome({"b.py": "LOSS = 3.0\n"})["result"].endswith("discarded. It set LOSS to 3.0. That hurt.")


def test_the_analyst_sees_the_curves_and_a_warning_from_early_in_a_long_log(lab, model):
    lab.submit({"a.py": "LOSS = 1.0\n"})
    (box,) = lab.machines
    run = box.claim()
    box.log(run, 0, b"".join(b"UserWarning: lr %d is unused\n" % n for n in range(9)) + b"step done\n" * 20_000)
    ok(
        box.finish(
            run,
            ending="scored",
            measurement={"score": 6, "series": {"loss": [[0, 9], [1, 4], [2, 6]], "Makefile": [[0, 2]]}},
        )
    )
    lab.work()
    assert "loss, this run, 3 values: 9 4 6" in model.requests[0].text
    assert "Makefile" not in model.requests[0].text
    assert model.requests[0].text.count("UserWarning") == 1


def test_a_climb_completes_on_its_stop_policy(lab, model):
    model.will("stop", [call("judge_stop_policy", is_met=False, reason="One loss.")])
    model.will("stop", [call("judge_stop_policy", is_met=True, reason="Two losses.")])
    ok(lab.change(stop_policy="Stop after two losses in a row."))
    lab.outcome({"a.py": "LOSS = 1.0\n"})
    assert lab.status()["status"] == "active"
    lab.outcome({"a.py": "LOSS = 2.0\n"})
    assert (lab.status()["status"], lab.status()["reason"]) == ("completed", "The stop policy is met. Two losses.")
    assert "Stop after two losses in a row." in model.asked("stop")[1].text
