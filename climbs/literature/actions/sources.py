"""Recording the sources that a climb has found and opened. Call this inside `step_transaction`."""

from collections.abc import Sequence

from autolab.climbs.core.locks import update
from autolab.climbs.literature.queries.sources import source_for
from autolab.climbs.literature.rules.links import Link
from autolab.climbs.models import Climb, Source


def note(
    climb: Climb,
    link: Link,
    titles: Sequence[str],
    *,
    is_confirmed: bool,
    alias: str = "",
    abstract: str = "",
    passages: Sequence[tuple[str, str]] = (),
) -> Source:
    """Create or update a source. A title from a search engine never replaces a confirmed one."""
    source = source_for(climb, link.key) or Source.objects.create(climb=climb, key=link.key, url=link.url)
    if is_confirmed or not source.is_confirmed:
        earlier = source.titles if source.is_confirmed else []
        update(source, titles=list(dict.fromkeys([*titles, *earlier])), is_confirmed=is_confirmed)
    update(source, alias=source.alias or alias, abstract=abstract or source.abstract)
    if passages:
        update(source, url=link.url, passages=list(map(list, passages)))
    return source
