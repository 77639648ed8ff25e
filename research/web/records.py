"""Looking up a paper by its id: at arXiv or Crossref, with Semantic Scholar or OpenAlex as the fallback."""

from collections.abc import Callable
from functools import partial

from autolab.climbs.literature.rules.links import Link
from autolab.research.web import arxiv, crossref, openalex, semantic_scholar
from autolab.research.web.cache import DAY_S, cached
from autolab.research.web.failures import Absent, Unavailable, WebFailure
from autolab.research.web.hits import Hit

KEEP_S = 30 * DAY_S


def record_of(link: Link) -> Hit:
    """Only a "not found" from arXiv raises Absent. The indexes lag, and Crossref is only one of the DOI registries."""
    lookups = [arxiv.look_up, semantic_scholar.look_up] if link.arxiv_id else [crossref.look_up, openalex.look_up]
    problems = []
    for look_up in lookups:
        try:
            return _record(look_up, link)
        except WebFailure as error:
            if isinstance(error, Absent) and look_up is arxiv.look_up:
                raise
            problems.append(str(error))
    raise Unavailable(" ".join(problems))


def free_copy_of(link: Link) -> str:
    """The address at which a published paper can be read without paying, if one is known."""
    try:
        record = _record(openalex.look_up, link)
    except WebFailure:
        return ""
    return record.url if record.link.arxiv_id else record.text_url


def _record(look_up: Callable[[Link], Hit], link: Link) -> Hit:
    return cached(Hit, [look_up.__module__, link.key, link.version], partial(_titled, look_up, link), KEEP_S)


def _titled(look_up: Callable[[Link], Hit], link: Link) -> Hit:
    record = look_up(link)
    if not record.title:
        raise Unavailable("Its record has no title.")
    return record
