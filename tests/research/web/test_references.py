"""What the agent may cite, and the list of every source."""

import pytest

from autolab.climbs.core.locks import from_now
from autolab.climbs.literature.actions import sources
from autolab.climbs.literature.rules.links import link_of
from autolab.climbs.models import Step
from autolab.memory.actions import save_note
from autolab.research.web.references import Checker, Citation
from tests.research.web.team import READ
from tests.support.lab import Lab, ok
from tests.support.web import BATCHES, WARMUP, answer, feed

POST = "# Faster updates\n\n## Results\nOrthogonal updates were 35% faster in our runs."


@pytest.fixture
def check(lab, web):
    """It returns the reference as stored, or else the reason that the model is given."""
    step = Step.objects.create(climb=lab.climb, kind="plan", status="running", lease_expires_at=from_now(600))

    def check(url, title, quote=""):
        checker = Checker(step, 10)
        return checker.check(Citation(url=url, title=title, quote=quote)) or checker.problems[0]

    check.step = step
    return check


def found(lab, url, title, **known):
    """As a search leaves it."""
    sources.note(lab.climb, link_of(url), [title], **{"is_confirmed": False} | known)
    return url


def test_a_real_source_that_only_another_climb_found_cannot_be_cited(check, teammate, web):
    found(Lab(teammate, files={}), WARMUP.url, WARMUP.title, is_confirmed=True)
    assert "not found or opened on this climb" in check(WARMUP.url, WARMUP.title)
    assert web.visits == []


def test_a_search_engines_word_is_checked_against_the_page(lab, check, web):
    url = found(lab, web.page("/post", POST), "Ten tricks")
    assert "is not its title" in check(url, "Ten tricks")
    assert check(url, "faster updates", "updates were 35% faster in our runs") == {
        "url": url,
        "title": "Faster updates",
        "quote": "updates were 35% faster in our runs",
        "spot": "Results",
    }


@pytest.mark.parametrize(("status", "words"), [(404, "does not exist"), (503, "could not be checked just now")])
def test_could_not_check_is_never_does_not_exist(lab, check, web, status, words):
    problem = check(found(lab, web.serve("/post", answer("", status)), "A post"), "A post")
    assert words in problem
    assert ("does not exist" in problem) == (status == 404)


def test_a_paper_is_not_denied_while_every_service_throttles(lab, check, web):
    for path in ("/arxiv/api/query", f"/semantic_scholar/paper/ARXIV:{BATCHES.id}"):
        web.serve(path, answer("", 429))
    assert "could not be checked" in check(found(lab, BATCHES.url, BATCHES.title), BATCHES.title)


@pytest.mark.parametrize(
    ("quote", "words"),
    [
        ("", "Give a quote"),
        ("were 35%", "whole phrase"),
        ("Orthogonal updates were 53% faster in our runs", "were 35% faster"),
        ("Nothing like this is anywhere in it at all", "Read it, and quote from it"),
    ],
)
def test_what_was_read_needs_a_quotation_that_is_in_it(lab, check, web, quote, words):
    url = found(lab, web.page("/post", POST), "Faster updates")
    check.step.state["opened"] = [link_of(url).key]
    assert words in check(url, "Faster updates", quote)


def test_a_preprint_answers_to_its_doi_and_to_the_title_of_its_first_version(lab, check, web):
    found(lab, WARMUP.url, "Renamed", is_confirmed=True, alias=link_of(WARMUP.doi).key)
    web.serve("/arxiv/api/query", feed(WARMUP))
    stored = {"url": WARMUP.url, "title": "Renamed"}
    assert check(f"https://doi.org/{WARMUP.doi}", "Renamed") == check(WARMUP.url, WARMUP.title) == stored


def test_with_the_internet_off_only_confirmed_sources_pass_and_nothing_is_fetched(lab, check, web):
    found(lab, WARMUP.url, WARMUP.title, is_confirmed=True)
    found(lab, BATCHES.url, BATCHES.title)
    ok(lab.change(internet=False))
    assert check(WARMUP.url, WARMUP.title)["title"] == WARMUP.title
    assert "is not its title" in check(WARMUP.url, BATCHES.title)
    assert "Internet research is off" in check(BATCHES.url, BATCHES.title)
    assert web.visits == []


def test_every_address_of_a_paper_is_one_source_and_peoples_stay_as_written(lab, web):
    written = [f"arxiv.org/pdf/{WARMUP.id}v2", f"doi:{WARMUP.doi}", "a talk on Muon"]
    found(lab, WARMUP.url, WARMUP.title, is_confirmed=True, alias=link_of(WARMUP.doi).key)
    job = ok(lab.post("jobs/", idea="Warm up.", references=written[:1]))
    memory = ok(lab.post("memories/", text="Read these.", references=written[1:]))
    note = save_note(lab.climb.jobs.get(pk=job["id"]), "A lesson", "It helps [1].", [READ])
    assert [cited["url"] for cited in job["references"] + memory["references"]] == written

    def listed(query=""):
        rows = ok(lab.api.get(f"{lab.route}sources/", {"search": query}))
        return {row["title"] or row["url"]: {citer["id"] for citer in row["cited_by"]} for row in rows}

    paper, talk = {WARMUP.title: {job["id"], memory["id"], note.id}}, {"a talk on Muon": {memory["id"]}}
    assert (listed(), listed("muon"), listed(f"arXiv:{WARMUP.id}")) == (paper | talk, talk, paper)
    assert web.visits == []
