"""Searching: each service in turn, until one has found something."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from autolab.climbs.literature.internet import ARXIV, BRAVE, OPENALEX, SEARXNG, SEMANTIC_SCHOLAR, TAVILY, Service
from autolab.research.web import arxiv, engines, openalex, semantic_scholar
from autolab.research.web.cache import cached
from autolab.research.web.failures import Absent, Unavailable
from autolab.research.web.hits import HITS, Hit, keywords

PAPER_SEARCHES = {ARXIV: arxiv.search, SEMANTIC_SCHOLAR: semantic_scholar.search, OPENALEX: openalex.search}
WEB_SEARCHES = {SEARXNG: engines.searxng, BRAVE: engines.brave, TAVILY: engines.tavily}


@dataclass(frozen=True)
class Results:
    service: str
    hits: list[Hit]
    problems: list[str]
    """The errors of the services that were tried before it."""


def search_papers(query: str, since_year: int | None = None) -> Results:
    words = keywords(query)
    searches = {service: partial(search, words, since_year) for service, search in PAPER_SEARCHES.items()}
    return _first_with_hits(searches, [*words, str(since_year)]) if words else Results("", [], [])


def search_web(query: str) -> Results:
    searches = {service: partial(search, query) for service, search in WEB_SEARCHES.items()}
    return _first_with_hits(searches, query.lower().split())


def _first_with_hits(searches: Mapping[Service, Callable[[], list[Hit]]], question: list[str]) -> Results:
    """Raises Unavailable if none answered at all, which is not the same as finding nothing."""
    problems, answered = [], []
    for service in (service for service in searches if service.is_on):
        search = searches[service]
        try:
            # Brave's terms do not allow its results to be kept.
            hits = search() if service == BRAVE else cached(list[Hit], [service.name, service.url, *question], search)
        except Unavailable as error:
            problems.append(str(error))
        except Absent:
            problems.append(f"There is no search at the address in {service.prefix}_URL.")
        else:
            if usable := _distinct(hits):
                return Results(service.name, usable, problems)
            answered.append(service.name)
    if not answered:
        raise Unavailable(" ".join(problems) or "Every such search is switched off on this server.")
    return Results(", ".join(answered), [], problems)


def _distinct(hits: list[Hit]) -> list[Hit]:
    by_key: dict[str, Hit] = {}
    for hit in hits:
        if hit.title and hit.link.url:
            by_key.setdefault(hit.link.key, hit)
    return list(by_key.values())[:HITS]
