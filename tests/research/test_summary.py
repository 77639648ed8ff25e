from datetime import timedelta

import pytest
from django.db.models import F

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Job, Step
from autolab.memory import actions
from tests.support.lab import ok
from tests.support.model import Raw, Say, call


def summary(lab):
    return ok(lab.api.get(f"{lab.route}memories/summary/"))["summary"]


def after(lab, minutes):
    Step.objects.filter(kind="summarize").update(created_at=F("created_at") - timedelta(minutes=minutes))
    for rows, field in (
        (lab.climb.events, "created_at"),
        (lab.climb.messages, "created_at"),
        (lab.climb.jobs, "ended_at"),
    ):
        rows.update(**{field: F(field) - timedelta(minutes=minutes)})
    sweep()
    lab.work()


def tell(lab, text="Warmup did not help."):
    ok(lab.post("memories/", text=text))
    lab.work()


def summaries(lab):
    return lab.climb.steps.filter(kind="summarize").count()


def test_with_no_model_the_summary_tells_the_best_result_and_how_it_got_there(lab):
    assert "of the baseline. No experiment has ended yet." in summary(lab)
    job = lab.outcome({"a.py": "LOSS = -2.0\n"}, name="Lower a")
    status = lab.status()
    assert f"loss is {status['best']:.4g} over" in summary(lab)
    assert f"against {status['baseline']:.4g} for the baseline, after 1 experiment." in summary(lab)
    assert f"- Lower a ({job['id'][:8]}): loss" in summary(lab)
    assert summaries(lab) == 0


def test_only_figures_ids_and_links_from_the_record_are_kept(lab, model):
    model.will("analyze", [call("submit_analysis", explanation="Worse.", notes="Off by 61.5.", lesson="Off by 72.5.")])
    job = lab.outcome({"b.py": "LOSS = 3.0\n"}, name="Raise b")
    true = f"Raising b gave {job['score']:.2f} ({job['id'][:8]}). See https://example.org/b."
    false = ["It is 37.5% worse.", "Off by 61.5.", "Off by 72.5.", "So did abcdef12.", "See https://example.org/c."]
    model.will("summarize", [call("write_summary", did_not_work=[f"{false[0]} {true}", *false], worked=false)])
    tell(lab, "Read https://example.org/b")
    assert "Off by 72.5." in model.asked("summarize")[0].text
    assert summary(lab).endswith(f"1 experiment so far.\n\n## What did not\n\n- {true}")


@pytest.mark.parametrize(
    "reply", [[call("write_summary")], [call("write_summary", worked=["Up 99.9%."])], Say(text="Hm."), Raw(401, {})]
)
def test_a_failed_summary_leaves_the_old_one_and_wakes_nobody(lab, model, reply):
    actions.save_summary(lab.climb, "The old one.")
    model.functions["summarize"] = reply
    tell(lab)
    after(lab, minutes=600)
    assert summary(lab).endswith("The old one.")
    assert (summaries(lab), lab.status()["agent"]) == (1, "idle")


def test_what_people_say_is_taken_in_at_most_once_a_minute_and_more_slowly_after_failures(lab, model):
    tell(lab)
    ok(lab.post("say/", text="Warmup did help."))
    lab.work()
    assert summaries(lab) == 1
    model.functions["summarize"] = Say(text="Hm.")
    after(lab, minutes=1)
    assert all(words in model.asked("summarize")[1].text for words in ("Warmup did not help.", "Warmup did help."))
    tell(lab)
    after(lab, minutes=1)
    assert summaries(lab) == 2
    after(lab, minutes=1)
    assert summaries(lab) == 3


def test_a_merge_or_several_verdicts_are_news(lab, model):
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    assert summaries(lab) == 1
    ended = {"climb": lab.climb, "origin": "agent", "status": "discarded", "ended_at": Step.objects.last().ended_at}
    Job.objects.bulk_create(Job(**ended) for _ in range(4))
    after(lab, minutes=10)
    assert summaries(lab) == 1
    lab.outcome({"b.py": "LOSS = 1.0\n"})
    assert summaries(lab) == 2


def test_a_report_is_news_but_a_stopped_climb_keeps_it_for_later(lab, model):
    ok(lab.post("stop/"))
    actions.save_report(Job.objects.get(), "Optimizers", "Muon converges sooner.", [])
    lab.work()
    assert summaries(lab) == 0
    lab.start()
    assert "Muon converges sooner." in model.asked("summarize")[0].text


def test_a_summary_waits_for_the_planner(lab, model):
    ok(lab.change(autogen=True))
    tell(lab)
    assert (len(model.asked("plan")), summaries(lab)) == (1, 0)


def test_a_climb_that_completes_gets_a_last_summary(lab, model):
    ok(lab.change(max_experiments=1))
    model.will("summarize", [call("write_summary", did_not_work=["Raising b."])])
    lab.outcome({"b.py": "LOSS = 1.0\n"})
    after(lab, minutes=600)
    assert (lab.status()["status"], lab.status()["agent"], summaries(lab)) == ("completed", "stopped", 1)
    assert summary(lab).endswith("- Raising b.")
