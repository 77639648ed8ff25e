"""Checking what the agent cites: that it saw the source, that the title is real, and that the quotation is in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from autolab.climbs.literature.actions import sources
from autolab.climbs.literature.queries.sources import source_for
from autolab.climbs.literature.rules.links import Link, link_of
from autolab.climbs.models import Climb, Source, Step
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from autolab.research.llm.loop import MAX_MISTAKES_IN_A_ROW
from autolab.research.llm.tools import Arguments, Prose
from autolab.research.prompts import as_data
from autolab.research.web import markers, quotes
from autolab.research.web.failures import Absent, Unavailable, WebFailure
from autolab.research.web.reading import Reading, identify
from autolab.research.web.records import record_of
from autolab.research.web.titles import is_same_title

TRIES = 2
MAX_QUOTE_CHARACTERS = 400
Reference = dict[str, str]


class Citation(Arguments):
    url: Prose
    """Of a source that was found or opened on this climb."""
    title: Prose = ""
    """As the source itself gives it."""
    quote: Prose = ""
    """If you read it: one unbroken sentence or less that backs your point, copied exactly. It is checked."""


Citations = Annotated[list[Citation], Field(max_length=8)]


@dataclass(frozen=True)
class Cited:
    text: str
    references: list[Reference]


def is_online(step: Step) -> bool:
    """Read the climb's internet setting from the database, because it can change in the middle of a step."""
    return Climb.objects.filter(pk=step.climb_id, internet=True).exists()


def note_reading(climb: Climb, link: Link, reading: Reading) -> Source:
    known = {"alias": reading.record.alias, "abstract": reading.record.abstract} if reading.record else {}
    return sources.note(climb, link, reading.titles, is_confirmed=True, passages=reading.passages, **known)


def request_fixes(step: Step, max_turns: int, problems: Sequence[str]) -> None:
    """Ask the model to fix these problems, unless it has used its retries or another error would end the step."""
    state = step.state
    is_last_chance = state["turns"] >= max_turns or state.get("mistakes", 0) >= MAX_MISTAKES_IN_A_ROW - 1
    if problems and state.get("sent_back", 0) < TRIES and not is_last_chance:
        state["sent_back"] = state.get("sent_back", 0) + 1
        advice = "Fix or drop these references, and send all of it again. Nothing was saved."
        raise Refused("\n".join([advice, *(f"- {problem}" for problem in dict.fromkeys(problems))]))


class Checker:
    """For one submission: `check` or `cite` each part of it, and then `settle`."""

    def __init__(self, step: Step, max_turns: int, *, needs_quotes: bool = False) -> None:
        self.step, self.max_turns, self.needs_quotes = step, max_turns, needs_quotes
        self.problems: list[str] = []

    def settle(self) -> None:
        request_fixes(self.step, self.max_turns, self.problems)

    def cite(self, text: str, citations: Sequence[Citation]) -> Cited:
        """Check the citations, drop those that fail, and renumber the markers in the text."""
        checked = list(map(self.check, citations))
        kept = [item for at, item in enumerate(checked) if item and item not in checked[:at]]
        numbers = {old: kept.index(item) + 1 for old, item in enumerate(checked, 1) if item}
        return Cited(markers.renumbered(text, numbers, len(citations)), kept)

    def check(self, citation: Citation) -> Reference | None:
        try:
            source = self._source(citation)
            return {"url": source.url, "title": source.title} | self._quotation(citation.quote, source)
        except Absent as error:
            self.problems.append(f"{citation.url[:200]} does not exist. {error}")
        except Unavailable as error:
            self.problems.append(f"{citation.url[:200]} could not be checked just now, though it may exist. {error}")
        except Refused as error:
            self.problems.append(f"{citation.url[:200]}: {error}")
        return None

    def _source(self, citation: Citation) -> Source:
        link, online = link_of(citation.url[:2000]), is_online(self.step)
        source = source_for(self.step.climb, link.key)
        if not online and not (source and source.is_confirmed):
            raise Refused("Internet research is off, so only sources that this climb already confirmed can be cited.")
        if source is None:
            raise Refused(f"It was not found or opened on this climb. {self._hint(citation) or 'Open it first.'}")
        if not source.is_confirmed:
            source = self._note(link_of(source.url), identify(link_of(source.url)))
        if not (is_same_title(citation.title, source.titles) or (online and _had_title(link, citation.title))):
            real = as_data(source.title, "its real title")
            raise Refused(f"The title that you gave is not its title. {self._hint(citation)}\n{real}")
        return source

    def _hint(self, citation: Citation) -> str:
        known = self.step.climb.found_sources.reverse().values_list("url", "titles")[:500]
        urls = (url for url, titles in known if is_same_title(citation.title, titles))
        return next((f"That title was seen at {url}" for url in urls), "")

    def _note(self, link: Link, reading: Reading) -> Source:
        with steps.step_transaction(self.step) as climb:
            return note_reading(climb, link, reading)

    def _quotation(self, quote: str, source: Source) -> Reference:
        quote = " ".join(quote.split()).strip('"“”')
        if not quote and (self.needs_quotes or source.key in self.step.state.get("opened", [])):
            raise Refused("Give a quote from it that backs your point.")
        if not quote:
            return {}
        if not quotes.is_long_enough(quote) or len(quote) > MAX_QUOTE_CHARACTERS:
            raise Refused(f"A quote is a whole phrase or sentence, of at most {MAX_QUOTE_CHARACTERS} characters.")
        passages = [("Abstract", source.abstract), *source.passages]
        if (spot := quotes.find_quote(quote, passages)) is not None:
            return {"quote": quote, "spot": spot}
        near = quotes.nearest(quote, passages)
        advice = f"Copy its words exactly.\n{as_data(near, 'the nearest')}" if near else "Read it, and quote from it."
        raise Refused(f'The quote "{quote[:60]}" is not in its text. {advice}')


def _had_title(link: Link, title: str) -> bool:
    """A preprint's title can change between versions."""
    try:
        return bool(link.arxiv_id) and is_same_title(
            title, [record_of(replace(link, version=link.version or "v1")).title]
        )
    except WebFailure:
        return False
