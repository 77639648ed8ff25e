"""The general web searches: SearXNG, Brave and Tavily."""

import json
from typing import Any

from autolab.climbs.literature.internet import BRAVE, SEARXNG, TAVILY
from autolab.research.web.calls import ask
from autolab.research.web.failures import Unavailable
from autolab.research.web.hits import HITS, Hit


def searxng(query: str) -> list[Hit]:
    # A word that starts with one of these picks an engine, a language or a time limit, or redirects elsewhere.
    words = " ".join(word.lstrip("!:<") for word in query.split())
    return ask(SEARXNG, "/search", _read_searxng, query={"q": words, "format": "json"})


def _read_searxng(content: bytes) -> list[Hit]:
    reply = json.loads(content)
    if not reply["results"] and reply.get("unresponsive_engines"):
        raise Unavailable("SearXNG's own engines did not answer it.")
    return _hits(reply["results"], "content")


def brave(query: str) -> list[Hit]:
    """Spellcheck is off, because Brave would "correct" the names of methods."""
    options = {"result_filter": "web", "text_decorations": "false", "spellcheck": "false", "count": str(HITS)}
    words, key = " ".join(query.split()[:50]), {"X-Subscription-Token": BRAVE.key}
    return ask(BRAVE, "/web/search", _read_brave, query={"q": words} | options, headers=key)


def _read_brave(content: bytes) -> list[Hit]:
    return _hits((json.loads(content).get("web") or {}).get("results") or [], "description")


def tavily(query: str) -> list[Hit]:
    body, key = {"query": query, "max_results": HITS, "search_depth": "basic"}, f"Bearer {TAVILY.key}"
    return ask(TAVILY, "/search", _read_tavily, body=body, headers={"Authorization": key})


def _read_tavily(content: bytes) -> list[Hit]:
    return _hits(json.loads(content)["results"], "content")


def _hits(results: list[dict[str, Any]], excerpt: str) -> list[Hit]:
    return [Hit(item.get("url") or "", item.get("title") or "", snippet=item.get(excerpt) or "") for item in results]
