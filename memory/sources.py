"""Every source that a climb's jobs and memories cite."""

from dataclasses import dataclass, field

from autolab.climbs.literature.queries.sources import preprint_keys
from autolab.climbs.literature.rules.links import link_of
from autolab.climbs.models import Climb, Job
from autolab.memory import search
from autolab.memory.models import Memory


@dataclass(frozen=True)
class Citation:
    by: Job | Memory
    quote: str
    spot: str

    @property
    def kind(self) -> str:
        return self.by.kind if isinstance(self.by, Job) else "memory"

    @property
    def title(self) -> str:
        return self.by.name if isinstance(self.by, Job) else self.by.title


@dataclass
class CitedSource:
    url: str
    title: str = ""
    """Empty where only people cite it, since their references are not looked up."""
    cited_by: list[Citation] = field(default_factory=list)

    @property
    def citers(self) -> list[Citation]:
        """One for each job or memory, however many passages it cites."""
        return list({citation.by: citation for citation in self.cited_by}.values())

    @property
    def passages(self) -> list[Citation]:
        return list({citation.quote: citation for citation in self.cited_by if citation.quote}.values())


def cited_sources(climb: Climb, query: str = "") -> list[CitedSource]:
    """The most lately cited first, or with a query the best match. A report counts once, as its job."""
    jobs = climb.jobs.exclude(references=[]).only("climb", "kind", "name", "references", "created_at")
    memories = climb.memories.exclude(references=[]).exclude(by=Memory.By.RESEARCH)
    citers: list[Job | Memory] = [*jobs, *memories.only("climb", "title", "references", "created_at")]
    preprints, found = preprint_keys(climb), dict[str, CitedSource]()
    for citer in sorted(citers, key=lambda row: row.created_at, reverse=True):
        for reference in citer.references:
            key = link_of(reference["url"]).key
            source = found.setdefault(preprints.get(key, key), CitedSource(reference["url"]))
            if reference["title"] and not source.title:
                source.url, source.title = reference["url"], reference["title"]
            source.cited_by.append(Citation(citer, reference.get("quote", ""), reference.get("spot", "")))
    return _matching(query, list(found.values())) if query.strip() else list(found.values())


def _matching(query: str, sources: list[CitedSource]) -> list[CitedSource]:
    """Filter sources by any URL of the same work, by keywords, or by a substring of the URL or title."""
    same = [source for source in sources if link_of(source.url).key == link_of(query).key]
    if same or "://" in query:
        return same or [source for source in sources if query.strip().casefold() in source.url.casefold()]
    ranked = search.rank(query, {at: search.terms(_words_of(source)) for at, source in enumerate(sources)})
    partly = [at for at, s in enumerate(sources) if query.strip().casefold() in f"{s.url} {s.title}".casefold()]
    return [sources[at] for at in dict.fromkeys([*ranked, *partly])]


def _words_of(source: CitedSource) -> str:
    """The text to search a source by. Report titles are left out, since one would match all of its many sources."""
    citers = (item.title for item in source.citers if item.kind != Job.Kind.RESEARCH)
    return " ".join([source.title, source.url, *citers, *(item.quote for item in source.passages)])
