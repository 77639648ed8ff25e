"""Semantic Scholar: search, and the fallback lookup of an arXiv id."""

import json
from typing import Any

from autolab.climbs.literature.internet import SEMANTIC_SCHOLAR
from autolab.climbs.literature.rules.links import Link, link_of
from autolab.research.web.calls import ask
from autolab.research.web.hits import HITS, Hit

_FIELDS = {"fields": "title,abstract,year,authors,externalIds,citationCount,openAccessPdf"}


def search(words: list[str], since_year: int | None) -> list[Hit]:
    query = _FIELDS | {"query": " ".join(words), "limit": str(HITS)}
    query |= {"year": f"{since_year}-"} if since_year else {}
    return ask(SEMANTIC_SCHOLAR, "/paper/search", _read_results, query=query, headers=_headers())


def look_up(link: Link) -> Hit:
    path = f"/paper/ARXIV:{link.arxiv_id}"
    return ask(SEMANTIC_SCHOLAR, path, lambda content: _hit(json.loads(content)), query=_FIELDS, headers=_headers())


def _headers() -> dict[str, str]:
    return {"x-api-key": SEMANTIC_SCHOLAR.key} if SEMANTIC_SCHOLAR.key else {}


def _read_results(content: bytes) -> list[Hit]:
    reply = json.loads(content)
    return [_hit(paper) for paper in reply.get("data") or [] if paper] if reply["total"] else []


def _hit(paper: dict[str, Any]) -> Hit:
    ids, free_copy = paper.get("externalIds") or {}, (paper.get("openAccessPdf") or {}).get("url")
    elsewhere = link_of(ids.get("ArXiv") or ids.get("DOI") or free_copy or "").url
    return Hit(
        url=elsewhere or f"https://www.semanticscholar.org/paper/{paper['paperId']}",
        title=paper.get("title") or "",
        abstract=paper.get("abstract") or "",
        year=str(paper.get("year") or ""),
        authors=[author.get("name") or "" for author in paper.get("authors") or []],
        citations=paper.get("citationCount"),
        published_as=ids.get("DOI") or "",
        is_first_hand=not elsewhere,
    )
