"""The web tools, for any step. A service's failure is reported to the model, and does not count as its mistake."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from autolab.climbs.literature import internet
from autolab.climbs.literature.actions import sources
from autolab.climbs.literature.actions.deep_research import note_activity
from autolab.climbs.literature.rules.links import link_of
from autolab.climbs.models import Climb, Step
from autolab.common.errors import Refused
from autolab.research.llm.loop import budget_of
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import as_data
from autolab.research.web import search, showing
from autolab.research.web.failures import Absent, Unavailable, WebFailure
from autolab.research.web.reading import Reading, read
from autolab.research.web.references import is_online, note_reading

MAX_CALLS = 40


class SearchPapers(Arguments):
    """Search research papers, and see their titles, addresses and abstracts."""

    query: Prose = Field(min_length=1, max_length=300)
    """Two to six keywords, all of which must match. Not a sentence."""
    since_year: int | None = Field(default=None, ge=1900, le=2200)


class SearchWeb(Arguments):
    """Search the web, as for documentation, blog posts and repositories. Read a page before you quote it."""

    query: Prose = Field(min_length=1, max_length=380)


class ReadPage(Arguments):
    """Read a web page, a PDF or a paper. A long one comes in parts."""

    url: Prose = Field(min_length=1, max_length=2000)
    """An address, an arXiv id or a DOI. Any address of an arXiv paper gives its full text."""
    part: int = Field(default=1, ge=1)
    look_for: Prose = Field(default="", max_length=200)
    """Some words. Then you get the passages that match them best, from all of its parts."""


@dataclass(frozen=True)
class Web:
    step: Step

    @property
    def tools(self) -> list[Tool[Any]]:
        if not self.step.climb.internet:
            return []
        web: list[Tool[Any]] = [Tool(SearchWeb, self.search_web)] if internet.has_web_search() else []
        return [Tool(SearchPapers, self.search_papers), *web, Tool(ReadPage, self.read_page)]

    def search_papers(self, asked: SearchPapers) -> Reply:
        return self._search(asked.query, lambda: search.search_papers(asked.query, asked.since_year))

    def search_web(self, asked: SearchWeb) -> Reply:
        return self._search(asked.query, lambda: search.search_web(asked.query))

    def _search(self, query: str, ask: Callable[[], search.Results]) -> Reply:
        self._count_call()
        try:
            results = ask()
        except Unavailable as error:
            text = f"The search failed, which says nothing about what exists. {error}"
            return self._failure(text, f"Could not search for {query}", str(error), searches=1)

        def note(climb: Climb) -> None:
            note_activity(self.step, f"Searched for {query}", searches=1)
            for hit in results.hits:
                sources.note(
                    climb, hit.link, [hit.title], is_confirmed=hit.is_first_hand, alias=hit.alias, abstract=hit.abstract
                )

        if not results.hits:
            return Reply(" ".join(["Nothing was found. Try fewer or other words.", *results.problems]), note)
        listing = showing.listing(results.hits, budget_of(self.step) // 14)
        return Reply(as_data(listing, f"results from {results.service}"), note)

    def read_page(self, asked: ReadPage) -> Reply:
        link = link_of(asked.url)
        if not link.url:
            raise Refused("Give an http or https address, an arXiv id or a DOI.")
        self._count_call()
        try:
            reading = read(link)
        except WebFailure as error:
            verdict = "It does not exist." if isinstance(error, Absent) else "It could not be read, and may yet exist."
            return self._failure(f"{verdict} {error}", f"Could not read {link.url}", str(error))

        def note(climb: Climb) -> None:
            source = note_reading(climb, link, reading)
            note_activity(self.step, f"Read {source.title}", opened=source.url, problem=reading.problem)
            if reading.passages:
                self.step.state["opened"] = sorted({*self.step.state.get("opened", []), source.key})

        return Reply(self._page(asked, link.url, reading), note)

    def _page(self, asked: ReadPage, url: str, reading: Reading) -> str:
        record, characters = reading.record, budget_of(self.step) // 8
        head = f"Title: {reading.titles[0]}{' (RETRACTED)' if record and record.is_retracted else ''}\nAddress: {url}"
        whole = showing.parts(reading.passages, characters)
        if not reading.passages:
            text = f"Abstract: {record.abstract}" if record and record.abstract else ""
            remark = f"Its full text could not be had. {reading.problem or 'It may be a scan, or need a browser.'}"
        elif asked.look_for:
            text = showing.matching(asked.look_for, whole, characters // 2)
            remark = f"{'These passages match' if text else 'Nothing matches'}. Its last part is {len(whole)}."
        elif asked.part > len(whole):
            raise Refused(f"Its last part is {len(whole)}.")
        else:
            text, remark = showing.labelled_text(whole[asked.part - 1]), f"This is part {asked.part} of {len(whole)}."
        return "\n".join([as_data(f"{head}\n\n{text}", "a page from the web"), remark])

    def _count_call(self) -> None:
        if not is_online(self.step):
            raise Refused("Internet research has been switched off. Finish without it.")
        self.step.state["web_calls"] = self.step.state.get("web_calls", 0) + 1
        if self.step.state["web_calls"] > MAX_CALLS:
            raise Refused(
                f"You have made {MAX_CALLS} searches and reads, which is the limit. Finish with what you have."
            )

    def _failure(self, text: str, activity: str, problem: str, searches: int = 0) -> Reply:
        return Reply(text, lambda _: note_activity(self.step, activity, searches=searches, problem=problem))
