"""Health checks that send each search service one real query and fetch one real page, bypassing the cache."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from django.db import connection

from autolab.climbs.literature import internet
from autolab.climbs.literature.internet import CROSSREF, Service
from autolab.climbs.literature.rules.links import link_of
from autolab.common.errors import Refused
from autolab.research.web import crossref
from autolab.research.web.fetch import fetch, require_readable
from autolab.research.web.hits import Hit
from autolab.research.web.reading import parse
from autolab.research.web.search import PAPER_SEARCHES, WEB_SEARCHES

WORDS = ["gradient", "descent"]
A_LASTING_DOI = "10.1038/nature14539"
A_LASTING_PAGE = "https://example.com/"


@dataclass(frozen=True)
class Checkup:
    name: str
    works: bool | None
    """None where it is switched off or not set up."""
    detail: str
    advice: str = ""


def check_services() -> list[Checkup]:
    queries: dict[Service, Callable[[], list[Hit]]] = {
        **{service: partial(search, WORDS, None) for service, search in PAPER_SEARCHES.items()},
        CROSSREF: lambda: [crossref.look_up(link_of(A_LASTING_DOI))],
        **{service: partial(search, " ".join(WORDS)) for service, search in WEB_SEARCHES.items() if service.is_on},
    }
    with ThreadPoolExecutor(len(queries) + 1) as pool:
        reading = pool.submit(check_reading, A_LASTING_PAGE)
        checkups = [*pool.map(_check, queries, queries.values()), reading.result()]
    if not internet.has_web_search():
        advice = "For it, set AUTOLAB_SEARXNG_URL, AUTOLAB_BRAVE_KEY or AUTOLAB_TAVILY_KEY."
        checkups.append(Checkup("Web search", None, "It is not set up, so the agent searches only papers.", advice))
    return checkups


def _check(service: Service, ask: Callable[[], list[Hit]]) -> Checkup:
    if not service.is_on:
        return Checkup(service.name, None, f"It is switched off by {service.prefix}_URL.")
    try:
        titles = [hit.title for hit in ask() if hit.title]
    except Refused as error:
        return Checkup(service.name, False, str(error), _advice(service))
    finally:
        connection.close()
    if not titles:
        return Checkup(service.name, False, "It found nothing for a common query.", _advice(service))
    return Checkup(service.name, True, f'It found "{titles[0][:60]}".')


def check_reading(url: str) -> Checkup:
    name = "Reading pages"
    try:
        require_readable(url)
    except Refused:
        return Checkup(name, None, "AUTOLAB_READ_HOSTS limits it, so it was not tried.")
    try:
        titles = parse(fetch(url)).titles
    except Refused as error:
        return Checkup(
            name, False, str(error), "Check the server's internet connection, and HTTPS_PROXY if it has one."
        )
    finally:
        connection.close()
    return Checkup(name, True, f'It read "{(titles or [url])[0][:60]}".')


def _advice(service: Service) -> str:
    advice = f"Check this machine's internet connection, and {service.prefix}_URL if you set it."
    has_free_keys = service in (internet.SEMANTIC_SCHOLAR, internet.OPENALEX) and not service.key
    return f"{advice} A free key in {service.prefix}_KEY raises its limits." if has_free_keys else advice
