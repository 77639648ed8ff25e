from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Job, Step
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from tests.research.web import team
from tests.research.web.team import FINDINGS, FOUND, OPEN, QUESTION, READ, SEARCH, write
from tests.support.lab import Lab, ok, refusal
from tests.support.model import Raw, Say, call
from tests.support.web import answer


@pytest.fixture
def model(lab, model, web):
    return team.script(model)


def ask(lab, depth="quick", **fields):
    return ok(lab.post("research/", **{"question": QUESTION, "depth": depth} | fields))


def done(lab, depth="quick", **fields):
    job = ask(lab, depth, **fields)
    lab.work(*Step.RESEARCHING)
    return lab.job(job)


@pytest.mark.parametrize(("depth", "researchers"), [("quick", 1), ("deep", 5)])
def test_a_question_becomes_one_cited_report_among_the_jobs_and_in_memory(lab, model, web, depth, researchers):
    job = ask(lab, depth, context="We have ten minutes.")
    lab.work("split")
    assert Step.objects.filter(kind="research", status="waiting").count() == researchers
    lab.work(*Step.RESEARCHING)
    job = lab.job(job)
    assert (job["status"], job["name"], job["result"]) == ("completed", "Warm up", "A short warmup helps.")
    assert job["research"]["report"] == "## What helps\n\nBatches do little [1]. Warmup helps [2]."
    assert job["references"] == [FOUND | {"spot": "Abstract"}, READ | {"spot": "p. 2"}]
    assert [job.pop(key) for key in ("packages", "steps", "metrics", "absent_files")] == [[], [], {}, []]
    assert job == lab.jobs(kind="research")[0] == ok(lab.api.get(f"{lab.route}research/"))[0]
    memory = lab.climb.memories.get(by="research")
    assert (memory.references, memory.jobs.get().id) == (job["references"], job["id"])
    assert job["research"]["report"] in memory.text
    assert all("We have ten minutes." in request.text for request in model.asked("research") + model.asked("report"))
    assert [row["url"] for row in ok(lab.api.get(f"{lab.route}sources/?search=warm+loss"))] == [READ["url"]]
    assert len(web.visits) == 3  # A search, a record and a PDF, however many researchers want them.


def test_it_shows_progress_and_cost_and_is_no_experiment(lab, model, owner):
    owner.is_superuser = True
    owner.save()
    ok(lab.api.put("/api/v1/prices/", {"model": "local:scripted", "input_usd": 1, "output_usd": 1}))
    ok(lab.change(max_experiments=1))
    job = ask(lab, "standard")
    assert job["research"]["progress"].startswith("Splitting")
    lab.work("split")
    model.will("research", [SEARCH, OPEN], [FINDINGS], [SEARCH], *[Raw(503, {})] * 2)
    lab.work("research")
    job = lab.job(job)
    assert job["research"]["progress"] == "1 of 3 researchers done, 2 searches, 1 source read."
    assert job["research"]["topics"][1]["activity"] == "Searched for warmup transformers"
    assert job["cost_usd"] > 0
    assert job["delay"]
    assert ok(lab.api.get(f"{lab.route}queue/")) == []
    assert lab.outcome({"a.py": "LOSS = -2.0"})["status"] == "merged"


def test_when_every_search_fails_no_report_is_written(lab, model, web):
    for path in ("/arxiv/api/query", "/semantic_scholar/paper/search", "/openalex/works"):
        web.serve(path, answer("Rate exceeded.", 429))
    model.will("research", [SEARCH], *[[FINDINGS]] * 3)
    job = done(lab)
    assert (job["status"], job["references"], job["research"]["report"]) == ("failed", [], "")
    assert "No source was confirmed" in job["result"]
    assert "arXiv is turning requests away" in job["result"]
    assert not model.asked("report")
    assert not lab.climb.memories.filter(by="research")
    assert lab.climb.trouble == ""


def test_failing_services_are_not_the_models_mistakes(lab, model, web):
    model.will("research", *[[call("read_page", url=f"{web.url}/gone/{n}")] for n in range(5)])
    assert done(lab)["status"] == "completed"


def test_one_researchers_failure_leaves_a_gap_and_the_leads_ends_the_job(lab, model):
    model.will("research", *[Say(text="Let me think.")] * 4)
    assert done(lab, "standard")["status"] == "completed"
    assert "The researcher failed." in model.asked("report")[0].text
    model.functions["split"] = [call("split_question", questions=["One?", "one?", "Two?"])]
    job = done(lab, "standard")
    assert job["status"] == "failed"
    assert "3 different questions" in job["result"]


def test_a_report_cannot_cite_or_link_what_was_not_found(lab, model):
    model.functions["report"] = write("Warmup helps [1][7]. See [this](https://made.example/up) and `x[9]` [9].")
    job = done(lab)
    assert len(model.asked("report")) == 3
    assert "no finding [7]" in model.asked("report")[1].last
    assert "https://made.example/up is not among" in model.asked("report")[1].last
    assert job["research"]["report"] == "Warmup helps [1]. See this and `x[9]`."
    assert job["references"] == [READ | {"spot": "p. 2"}]


def test_a_report_that_cites_nothing_is_never_published(lab, model):
    model.functions["report"] = write("Trust me.")
    assert done(lab)["status"] == "failed"
    assert not lab.climb.memories.filter(by="research")


def test_a_dead_workers_step_resumes_without_searching_again(lab, model, web):
    job = ask(lab)
    model.will("research", [SEARCH, OPEN], Raw(503, {}))
    lab.work()
    Step.objects.filter(kind="research").update(due_at=timezone.now())
    steps.claim(Step.objects.get(kind="research").pk)
    Step.objects.filter(kind="research").update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    sweep()
    lab.expects_crashes = True
    lab.work()
    assert lab.job(job)["status"] == "completed"
    assert lab.job(job)["research"]["progress"] == "1 of 1 researcher done, 1 search, 1 source read."


def test_research_that_keeps_crashing_fails_without_holding_the_climb(lab, model, monkeypatch):
    monkeypatch.setattr("autolab.research.deep.researcher.brief", None)
    job, lab.expects_crashes = ask(lab), True
    for _ in range(5):
        Step.objects.filter(kind="research").update(due_at=timezone.now())
        lab.work("research")
    assert "internal error" in lab.job(job)["result"]
    assert lab.climb.trouble == ""


def test_cancelling_stops_every_researcher_and_retry_asks_again(lab, model):
    job = ask(lab, "standard", context="Ten minutes.")
    lab.work("split")
    assert ok(lab.act("cancel", job))["status"] == "cancelled"
    lab.work()
    assert not model.asked("research")
    again = ok(lab.act("retry", job))["research"]
    assert (again["question"], again["context"], again["depth"]) == (QUESTION, "Ten minutes.", "standard")


def test_a_stop_lets_research_complete_and_starts_none(lab, model):
    job = ask(lab, "standard")
    assert ok(lab.post("stop/"))["agent"] == "stopping"
    assert "`autolab start`" in refusal(lab.post("research/", question="More?"))
    lab.work()
    assert (lab.job(job)["status"], lab.status()["agent"]) == ("completed", "stopped")


def test_stop_now_cancels_research(lab, model):
    job = ask(lab)
    ok(lab.post("stop/", now=True))
    lab.work()
    assert (lab.job(job)["status"], lab.status()["agent"], model.requests) == ("cancelled", "stopped", [])


def test_research_works_before_the_first_start(model, teammate):
    lab = Lab(teammate, files={})
    assert (done(lab)["status"], lab.status()["status"]) == ("completed", "setting_up")


def test_switching_the_internet_off_ends_research_and_starts_none(lab, model, web):
    job = ask(lab)
    ok(lab.change(internet=False))
    lab.work()
    assert lab.job(job)["ended_at"]
    assert web.visits == []
    assert "--internet on" in refusal(lab.post("research/", question="More?"))


def test_a_refusal_for_money_or_a_model_says_how_to_mend_it(lab, model, owner, settings):
    owner.credit_usd = 0
    owner.save()
    assert "autolab credit" in refusal(lab.post("research/", question=QUESTION))
    settings.MODEL = ""
    assert "AUTOLAB_MODEL" in refusal(lab.post("research/", question=QUESTION))


def test_two_run_at_once(lab, model):
    first, _ = ask(lab), ask(lab)
    reason = refusal(lab.post("research/", question="Third?"))
    assert first["id"][:8] in reason
    assert "Try again when one has ended" in reason
    ok(lab.act("cancel", first))
    ask(lab)


@pytest.mark.parametrize(("by_agent", "limit"), [(False, 30), (True, 8)])
def test_people_and_the_agent_each_have_a_budget_for_any_24_hours(lab, model, owner, by_agent, limit):
    climb, (user, other) = lab.climb, (None, owner) if by_agent else (owner, None)
    started = []
    for number in range(limit):
        started.append(deep_research.start(user, climb, f"Question {number}?"))
        deep_research.cancel_all(climb, "Enough.")
    oldest = Job.objects.filter(pk=started[0].pk)
    oldest.update(created_at=timezone.now() - timedelta(hours=21, minutes=30))
    with pytest.raises(Refused, match=rf"started {limit} .* Try again in 2 hours and 30 minutes"):
        deep_research.start(user, climb, "One more?")
    deep_research.start(other, climb, "Mine?")
    oldest.update(created_at=timezone.now() - timedelta(hours=24, seconds=1))
    deep_research.start(user, climb, "One more?")


def test_the_list_says_when_there_is_no_web_search(lab, model, engines):
    assert "no general web search" in ok(lab.api.get(f"{lab.route}internet/"))["warnings"][0]
    engines("tavily")
    assert ok(lab.api.get(f"{lab.route}internet/")) == {"web_search": True, "warnings": []}
