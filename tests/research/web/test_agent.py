"""The web tools, research and references in the hands of the planner, the analyst and the chat."""

import json

import pytest

from autolab.climbs.models import Job
from autolab.research.web import tools
from tests.research.web import team
from tests.research.web.team import FOUND, OPEN, QUESTION, READ, SEARCH
from tests.support.lab import client_of, ok
from tests.support.model import Say, call
from tests.support.web import BATCHES, WARMUP

WRONG_ID = {"url": BATCHES.url, "title": WARMUP.title}


@pytest.fixture
def model(lab, model, web):
    return team.script(model)


def propose(idea="Warm up.", *references):
    return call("propose_experiments", experiments=[{"name": idea[:20], "idea": idea, "references": references}])


def plan(lab, model, *replies):
    model.will("plan", *replies)
    ok(lab.change(autogen=True))
    lab.work("advance")
    lab.work_once("plan")
    return lab.jobs(origin="agent")[0]


def chat(lab, model, *calls, api=None):
    model.will("chat", list(calls), Say(text="Done."))
    asked = ok((api or lab.api).post(f"{lab.route}messages/", {"text": "Do it."}))
    lab.work("chat")
    return ok(lab.api.get(f"{lab.route}messages/{asked['id']}/"))["reply"]["actions"]


def offered(request):
    names = ("search_papers", "search_web", "read_page", "start_research")
    return [name for name in names if f'"{name}"' in json.dumps(request.body["tools"])]


def test_an_idea_cites_what_was_read_with_its_real_title_and_page(lab, model):
    cited = READ | {"url": f"arxiv.org/pdf/{WARMUP.id}v2.pdf", "title": "slow starts"}
    job = plan(lab, model, [OPEN], [propose("Warm up [1].", cited)])
    assert (job["idea"], job["references"]) == ("Warm up [1].", [READ | {"spot": "p. 2"}])


def test_a_refused_reference_goes_back_twice_and_is_then_dropped_alone(lab, model):
    job = plan(lab, model, [SEARCH], *[[propose("Warm up [1], with small batches [2].", WRONG_ID, FOUND)]] * 3)
    for request in model.asked("plan")[2:4]:
        assert "is not its title" in request.last
        assert f"That title was seen at {WARMUP.url}" in request.last
    assert (job["idea"], job["references"]) == ("Warm up, with small batches [1].", [FOUND | {"spot": "Abstract"}])


def test_the_planner_cites_what_a_report_cites_even_with_the_internet_off(lab, model, web):
    ok(lab.post("research/", question=QUESTION, depth="quick"))
    lab.work("research", "report")
    ok(lab.change(internet=False))
    web.visits.clear()
    job = plan(lab, model, [OPEN], [propose("Warm up [1].", READ)])
    assert job["references"] == [READ | {"spot": "p. 2"}]
    assert (offered(model.asked("plan")[0]), web.visits) == ([], [])


def test_every_step_has_the_tools_and_a_lesson_is_checked_like_an_idea(lab, model, engines):
    engines("searxng")
    model.will("code", [call("write_file", path="a.py", content="LOSS = 1.0"), call("finish")])
    analysis = call("submit_analysis", explanation="No.", lesson="Warm up [1][2].", references=[WRONG_ID, READ])
    model.will("analyze", [OPEN], *[[analysis]] * 3)
    job = ok(lab.post("jobs/", idea="Try it."))
    lab.settle()
    chat(lab, model, SEARCH)
    note = lab.climb.memories.get(by="autolab")
    assert (note.text, note.references, note.jobs.get().id) == ("Warm up [1].", [READ | {"spot": "p. 2"}], job["id"])
    for role in ("code", "analyze", "chat"):
        assert offered(model.asked(role)[0])[:3] == ["search_papers", "search_web", "read_page"], role
    assert BATCHES.abstract in model.asked("chat")[1].last


def test_the_planner_starts_research_once_and_a_refusal_holds_no_experiment_back(lab, model):
    start = call("start_research", question=QUESTION)
    assert plan(lab, model, [start], [start, propose()])["name"] == "Warm up."
    (job,) = lab.jobs(kind="research")
    assert (job["research"]["by_agent"], job["author"]) == (True, None)


def test_a_step_can_search_and_read_only_so_often(lab, model, monkeypatch):
    monkeypatch.setattr(tools, "MAX_CALLS", 1)
    plan(lab, model, [SEARCH], [SEARCH], [propose()])
    assert "which is the limit" in model.asked("plan")[2].last


def test_the_chat_starts_research_for_the_person_who_asked(lab, model):
    (action,) = chat(lab, model, call("start_research", question=QUESTION, depth="quick"))
    lab.work("research", "report")
    job = lab.job(action)
    assert (job["status"], job["author"], job["research"]["by_agent"]) == ("completed", "owner", False)


def test_the_chat_is_told_why_research_cannot_start(lab, model, teammate):
    start = call("start_research", question=QUESTION)
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "viewer"}))
    chat(lab, model, start, api=client_of(teammate))
    assert "needs the researcher role" in model.asked("chat")[-1].last
    ok(lab.change(internet=False))
    chat(lab, model, start)
    assert "--internet on" in model.asked("chat")[-1].last
    assert offered(model.asked("chat")[-1]) == ["start_research"]
    assert not Job.objects.filter(kind="research")
