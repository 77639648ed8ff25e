"""Crossref: the publisher's own record of a DOI."""

import json
from urllib.parse import quote

from autolab.climbs.literature.internet import CROSSREF
from autolab.climbs.literature.rules.links import Link
from autolab.research.web.calls import ask
from autolab.research.web.hits import Hit


def look_up(link: Link) -> Hit:
    return ask(CROSSREF, f"/works/{quote(link.doi)}", _read_work)


def _read_work(content: bytes) -> Hit:
    work = json.loads(content)["message"]
    return Hit(
        url=f"https://doi.org/{quote(work['DOI'])}",
        title=": ".join([*(work.get("title") or [])[:1], *(work.get("subtitle") or [])[:1]]),
        abstract=(work.get("abstract") or "").replace("><", "> <"),
        is_retracted=any(update.get("type") == "retraction" for update in work.get("updated-by") or []),
    )
