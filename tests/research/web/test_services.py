"""The search services. Replies come from ../shared/recorded, or else are made up from what the services document."""

import json
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.literature.rules.links import link_of
from autolab.climbs.models import CachedAnswer, Pace
from autolab.research.web import arxiv, pacing, records, semantic_scholar
from autolab.research.web.failures import Absent, Unavailable
from autolab.research.web.search import search_papers, search_web
from tests.support.web import WARMUP, answer, feed

ARXIV, SCHOLAR, OPENALEX = "/arxiv/api/query", "/semantic_scholar/paper/search", "/openalex/works"
ENGINES = {"searxng": "/searxng/search", "brave": "/brave/web/search", "tavily": "/tavily/search"}
THROTTLED = answer("Rate exceeded.", 429, "text/plain")


@pytest.fixture
def recorded(shared):
    return lambda name, status=200: answer((shared / "recorded" / name).read_bytes(), status)


def rest_s(name):
    return (Pace.objects.get(name=name).free_at - timezone.now()).total_seconds()


def test_arxiv_is_asked_for_keywords_and_only_once_a_day(web, recorded):
    web.serve(ARXIV, recorded("arxiv/search-page-1.xml"))
    results = search_papers('What is "fuzz-testing" AND ti:why?', 2020)
    first, (visit,) = results.hits[0], web.visits
    assert visit.query["search_query"].startswith("all:fuzz AND all:testing AND all:ti AND submittedDate:[20200101")
    assert visit.headers["user-agent"].startswith("AutoLab/")
    assert (len(results.hits), first.url, first.year) == (8, "https://arxiv.org/abs/2202.12139", "2022")
    assert (first.title[:28], first.alias) == ("Testing Deep Learning Models", "doi:10.1109/icstw55395.2022.00035")
    assert (search_papers("Fuzz testing ti", 2020), len(web.visits)) == (results, 1)
    CachedAnswer.objects.update(expires_at=timezone.now())
    assert (search_papers("fuzz testing ti", 2020), len(web.visits)) == (results, 2)


@pytest.mark.parametrize(
    ("file", "name", "title"),
    [
        ("id-new-style", "1605.08386", "Heat-bath random walks"),
        ("id-old-style", "astro-ph/0601001", "Frequency of Hot Jupiters"),
        ("id-old-style-versioned", "quant-ph/0201082v1", "Quantum Computers"),
        ("id-title-is-zero", "2104.12255v1", "0"),
        ("id-list-one-missing", "1707.08567", "Proceedings of Workshop"),
    ],
)
def test_an_arxiv_id_gives_its_record(web, recorded, file, name, title):
    web.serve(ARXIV, recorded(f"arxiv/{file}.xml"))
    assert records.record_of(link_of(name)).title.startswith(title)
    assert web.visits[0].query["id_list"] == name


@pytest.mark.parametrize(
    ("file", "status", "failure"),
    [
        ("id-unknown-empty", 200, Absent),
        ("id-list-one-missing", 200, Absent),
        ("id-malformed-400", 400, Unavailable),
        ("id-malformed-400", 200, Unavailable),
    ],
)
def test_only_arxivs_own_empty_answer_denies_an_id(web, recorded, file, status, failure):
    web.serve(ARXIV, recorded(f"arxiv/{file}.xml", status))
    web.serve("/semantic_scholar/paper/ARXIV:0808.05394", recorded("semantic-scholar/paper-404.json", 404))
    with pytest.raises(failure):
        records.record_of(link_of("0808.05394"))


def test_arxivs_stray_empty_page_is_asked_for_again(web):
    web.serve(ARXIV, feed(total=5), feed(WARMUP))
    assert arxiv.search(["warmup"], None)[0].title == WARMUP.title


def test_semantic_scholar_answers_for_an_id_while_arxiv_throttles(web, recorded):
    web.serve(ARXIV, THROTTLED)
    (paper,) = json.loads(recorded("semantic-scholar/match-attention.json")[2])["data"]
    web.serve("/semantic_scholar/paper/ARXIV:1706.03762", answer(paper))
    record = records.record_of(link_of("https://arxiv.org/pdf/1706.03762v5"))
    assert (record.title, record.link.arxiv_id, record.citations) == ("Attention is All you Need", "1706.03762", 136941)


def test_semantic_scholars_sparse_replies_are_read(web, recorded):
    papers = json.loads(recorded("semantic-scholar/batch-with-null.json")[2])
    files = ("search-titles-only", "search-empty")
    web.serve(SCHOLAR, *(recorded(f"semantic-scholar/{f}.json") for f in files), answer({"total": 4, "data": papers}))
    assert semantic_scholar.search(["turing"], None)[0].url.startswith("https://www.semanticscholar.org/paper/7cbc")
    assert semantic_scholar.search(["nothing"], None) == []
    assert semantic_scholar.search(["audits"], None)[0].url == "https://doi.org/10.2139/ssrn.288970"


@pytest.mark.parametrize("failure", [THROTTLED, answer(b"", 406), answer(b"", 503), answer("<html>", 200), feed()])
def test_a_search_falls_back_until_a_service_finds_something(web, recorded, failure):
    web.serve(ARXIV, failure)
    web.serve(SCHOLAR, recorded("semantic-scholar/bad-field-400.json", 400))
    web.serve(OPENALEX, recorded("openalex/title-search.json"))
    results = search_papers("copper oxide")
    (hit,) = results.hits
    assert (results.service, hit.url, hit.year) == ("OpenAlex", "https://doi.org/10.1063/1.4938384", "2015")
    assert hit.abstract.startswith("Metal-oxide layers are likely to be")


def test_finding_nothing_differs_from_failing(web):
    web.serve(ARXIV, feed(), THROTTLED)
    assert search_papers("nothing").hits == []
    for path in (SCHOLAR, OPENALEX):
        web.serve(path, THROTTLED)
    with pytest.raises(Unavailable, match=r"arXiv is turning .* Semantic Scholar .* OpenAlex"):
        search_papers("something")


def test_a_doi_is_looked_up_at_crossref_and_no_index_can_deny_one(web, recorded):
    web.serve("/crossref/works/10.1371/journal.pone.0020476", recorded("crossref/work.json"))
    assert records.record_of(link_of("doi:10.1371/JOURNAL.pone.0020476")).title.startswith("Using and Reporting")
    web.serve("/crossref/works/10.1371/none", recorded("crossref/work-404.txt", 404))
    web.serve("/openalex/works/doi:10.1371/none", recorded("openalex/work-404.html", 404))
    with pytest.raises(Unavailable):
        records.record_of(link_of("10.1371/none"))


def test_an_arxiv_doi_never_goes_to_crossref(web):
    assert records.record_of(link_of(f"10.48550/arXiv.{WARMUP.id}")).title == WARMUP.title
    assert not web.asked("/crossref")


def test_openalex_tells_of_a_free_copy(web, recorded):
    work = json.loads(recorded("openalex/work-select-open-access.json")[2]) | {"title": "A title"}
    web.serve("/openalex/works/doi:10.1093/nar/gkw1164", answer(work))
    assert records.free_copy_of(link_of("10.1093/nar/gkw1164")).endswith("/gkw1164.pdf")


@pytest.mark.parametrize(
    ("engine", "file", "start", "key", "requests"),
    [
        ("searxng", "search-one-engine-down", "A Mars rover is", {}, 1),
        ("brave", "web-search", 'A "Hello, World!" program is usually', {"x-subscription-token": "brave-key"}, 2),
        ("tavily", "search", "## AI Agent Insider", {"authorization": "Bearer tavily-key"}, 1),
    ],
)
def test_each_web_search_is_read_and_all_but_brave_are_cached(
    web, engines, recorded, engine, file, start, key, requests
):
    engines(engine)
    web.serve(ENGINES[engine], recorded(f"{engine}/{file}.json"))
    for _ in range(2):
        assert search_web("!!g hello").hits[0].snippet.startswith(start)
    assert len(web.visits) == requests
    assert key.items() <= web.visits[0].headers.items()
    assert engine != "searxng" or web.visits[0].query["q"] == "g hello"


@pytest.mark.parametrize(
    ("engine", "reply", "cause"),
    [
        ("searxng", answer("Forbidden", 403), "Add json to search.formats"),
        ("searxng", answer({"results": [], "unresponsive_engines": [["a", "b"]]}), "engines did not answer"),
        ("searxng", answer("", 404), "AUTOLAB_SEARXNG_URL"),
        ("brave", answer({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), "AUTOLAB_BRAVE_KEY"),
        ("brave", answer({"error": {"code": "QUOTA_LIMITED"}}, 429), "quota at Brave is spent"),
        ("brave", answer("", 302, Location="/elsewhere"), "status 302"),
        ("tavily", answer({}, 401), "AUTOLAB_TAVILY_KEY"),
        ("tavily", answer({}, 432), "quota at Tavily is spent"),
        ("tavily", answer({"results": [7]}), "could not be read"),
    ],
)
def test_a_failed_web_search_names_its_cause(web, engines, engine, reply, cause):
    engines(engine)
    web.serve(ENGINES[engine], reply)
    with pytest.raises(Unavailable, match=cause):
        search_web("anything")
    assert len(web.visits) == 1


def test_a_password_in_netrc_never_goes_to_a_service(web, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password word")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    search_papers("warmup")
    assert "authorization" not in web.visits[0].headers


def test_requests_to_a_service_are_spaced(web, monkeypatch):
    monkeypatch.setenv("AUTOLAB_ARXIV_PACE_S", "0.3")
    search_papers("one"), search_papers("two")
    assert web.visits[1].at - web.visits[0].at >= 0.3


def test_one_request_is_made_at_a_time_and_a_dead_workers_turn_ends(db, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_WAIT_S", 0.3)
    with pacing.rate_limit("arXiv", 0, 60):
        with pytest.raises(Unavailable, match="busy"), pacing.rate_limit("arXiv", 0, 60):
            pass
        Pace.objects.update(free_at=timezone.now())
        with pacing.rate_limit("arXiv", 30, 60):
            pass
    assert rest_s("arXiv") > 20  # The first holder's late release did not undo the second's.


def test_a_service_that_throttles_is_left_alone_for_ever_longer_or_as_long_as_it_asks(web, monkeypatch):
    monkeypatch.setattr(time, "sleep", None)
    web.serve(ARXIV, THROTTLED, THROTTLED, answer("", 503, Retry_After="54000"), feed(WARMUP))
    for at_least_s in (1, pacing.FIRST_REST_S, 50_000):
        search_papers("warmup")
        assert rest_s("arXiv") > at_least_s
        assert "left alone" in search_papers("warmup").problems[0]
        Pace.objects.update(free_at=timezone.now() - timedelta(seconds=1))
    assert (search_papers("warmup").service, len(web.asked(ARXIV))) == ("arXiv", 4)
    assert Pace.objects.get(name="arXiv").throttles == 0
