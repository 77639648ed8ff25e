"""OpenAlex: search, and records by DOI with the place of a free copy."""

import json
from typing import Any
from urllib.parse import quote

from autolab.climbs.literature.internet import OPENALEX
from autolab.climbs.literature.rules.links import Link, link_of
from autolab.research.web.calls import ask
from autolab.research.web.hits import HITS, Hit

_FIELDS = {
    "select": "id,doi,title,publication_year,authorships,cited_by_count,is_retracted,abstract_inverted_index,"
    "locations,best_oa_location,open_access"
}


def search(words: list[str], since_year: int | None) -> list[Hit]:
    query = _FIELDS | {"search": " ".join(words), "per_page": str(HITS)}
    query |= {"filter": f"from_publication_date:{since_year}-01-01"} if since_year else {}
    return ask(OPENALEX, "/works", _read_results, query=query, headers=_headers())


def look_up(link: Link) -> Hit:
    path = f"/works/doi:{quote(link.doi)}"
    return ask(OPENALEX, path, lambda content: _hit(json.loads(content)), query=_FIELDS, headers=_headers())


def _headers() -> dict[str, str]:
    return {"Authorization": f"Bearer {OPENALEX.key}"} if OPENALEX.key else {}


def _read_results(content: bytes) -> list[Hit]:
    return list(map(_hit, json.loads(content)["results"]))


def _hit(work: dict[str, Any]) -> Hit:
    places = [link_of(place.get("landing_page_url") or "") for place in work.get("locations") or []]
    preprint = next((place.arxiv_id for place in places if place.arxiv_id), "")
    free_copy = (work.get("best_oa_location") or {}).get("pdf_url") or (work.get("open_access") or {}).get("oa_url")
    elsewhere = link_of(preprint or work.get("doi") or free_copy or "").url
    return Hit(
        url=elsewhere or work["id"],
        title=work.get("title") or "",
        abstract=_abstract(work.get("abstract_inverted_index") or {}),
        year=str(work.get("publication_year") or ""),
        authors=[(item.get("author") or {}).get("display_name") or "" for item in work.get("authorships") or []],
        citations=work.get("cited_by_count"),
        published_as=work.get("doi") or "",
        text_url=free_copy or "",
        is_retracted=bool(work.get("is_retracted")),
        is_first_hand=not elsewhere,
    )


def _abstract(positions: dict[str, list[int]]) -> str:
    return " ".join(word for _, word in sorted((at, word) for word, places in positions.items() for at in places))
