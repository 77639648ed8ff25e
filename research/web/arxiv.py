"""arXiv: search, records by id, and PDFs."""

from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from autolab.climbs.literature.internet import ARXIV
from autolab.climbs.literature.rules.links import Link, link_of
from autolab.research.web.calls import ask
from autolab.research.web.failures import Absent, Unavailable
from autolab.research.web.hits import HITS, Hit

_NAMESPACES = {
    "": "http://www.w3.org/2005/Atom",
    "arxiv": "http://arxiv.org/schemas/atom",
    "search": "http://a9.com/-/spec/opensearch/1.1/",
}


def search(words: list[str], since_year: int | None) -> list[Hit]:
    terms = [f"all:{word}" for word in words]
    dates = [f"submittedDate:[{since_year}01010000 TO 299901010000]"] if since_year else []
    return _query(search_query=" AND ".join([*terms, *dates]), sortBy="relevance")


def look_up(link: Link) -> Hit:
    for hit in _query(id_list=link.arxiv_id + link.version):
        if hit.link.key == link.key:
            return hit
    raise Absent(f"arXiv has no paper {link.arxiv_id}{link.version}.")


def pdf(link: Link) -> bytes:
    return ask(ARXIV, f"/pdf/{link.arxiv_id}{link.version}", bytes, headers={"Accept": "application/pdf"})


def _query(**query: str) -> list[Hit]:
    """Retries once, because arXiv sometimes sends an empty page although its total is above zero."""
    headers = {"Accept": "application/atom+xml"}
    for _ in range(2):
        try:
            hits, total = ask(ARXIV, "/api/query", _read_feed, query={**query, "max_results": HITS}, headers=headers)
        except Absent as error:
            raise Unavailable(f"There is no arXiv API at the address in {ARXIV.prefix}_URL.") from error
        if hits or not total:
            return hits
    raise Unavailable("arXiv keeps sending an empty page.")


def _read_feed(content: bytes) -> tuple[list[Hit], int]:
    feed = fromstring(content)
    return list(map(_hit, feed.findall("entry", _NAMESPACES))), int(_text(feed, "search:totalResults"))


def _hit(entry: Element) -> Hit:
    if "/api/errors" in _text(entry, "id"):
        raise Unavailable("arXiv did not understand the request.")
    return Hit(
        url=link_of(link_of(_text(entry, "id")).arxiv_id).url,
        title=_text(entry, "title"),
        abstract=_text(entry, "summary"),
        year=_text(entry, "published")[:4],
        authors=[_text(author, "name") for author in entry.findall("author", _NAMESPACES)],
        published_as=_text(entry, "arxiv:doi"),
        is_first_hand=True,
    )


def _text(element: Element, name: str) -> str:
    return element.findtext(name, "", _NAMESPACES)
