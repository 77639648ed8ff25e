"""The report step: write the findings up. The writer cites them by number, and so cannot make a source up."""

from typing import Any

from pydantic import Field

from autolab.climbs.literature.actions.deep_research import complete
from autolab.climbs.literature.rules.links import link_of
from autolab.climbs.models import Climb, Step
from autolab.common.errors import Refused
from autolab.memory.actions import save_report
from autolab.research.deep.brief import brief, research_of
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import clip, render
from autolab.research.web import markers
from autolab.research.web.references import Reference, request_fixes

MAX_TURNS = 6


class WriteReport(Arguments):
    """Publish the report. This ends your work."""

    title: Prose = Field(min_length=1, max_length=120)
    """The answer in a few words, where there is one."""
    summary: Prose = Field(min_length=1, max_length=1200)
    """One plain paragraph that answers the question, with no citations."""
    report: Prose = Field(min_length=1, max_length=18_000)
    """Markdown with ## headings, citing findings as [1]. No title, no links and no list of sources: those are added."""


class Writer:
    def __init__(self, step: Step) -> None:
        self.step, self.research = step, research_of(step)
        self.topics = list(self.research.topics.all())
        found = [finding["reference"] for topic in self.topics for finding in topic.findings]
        self.offered: list[Reference] = [item for at, item in enumerate(found) if item not in found[:at]]

    def prompt(self, budget: int) -> Prompt:
        share = budget * 2 // 3 // len(self.topics)
        parts = [(topic, clip("\n\n".join(map(self._format_finding, topic.findings)), share)) for topic in self.topics]
        return Prompt(render("report"), render("report_task", parts=parts, **brief(self.step, budget)))

    def _format_finding(self, finding: dict[str, Any]) -> str:
        reference = finding["reference"]
        source = ", ".join(filter(None, [reference["title"], reference["spot"]]))
        return f'[{self.offered.index(reference) + 1}] {finding["claim"]}\n{source}: "{reference["quote"]}"'

    def write(self, given: WriteReport) -> Reply:
        cited, known = markers.cited(given.report), range(1, len(self.offered) + 1)
        used = [number for number in cited if number in known]
        unknown_urls = [url for url in markers.links(f"{given.summary}\n{given.report}") if not self._is_offered(url)]
        problems = [
            f"There is no finding [{n}]. If that is no citation, use backticks." for n in cited if n not in known
        ]
        request_fixes(
            self.step, MAX_TURNS, [*problems[:5], *(f"{url} is not among the findings." for url in unknown_urls)]
        )
        numbers = {old: new for new, old in enumerate(used, 1)}
        report = markers.renumbered(markers.without_links(given.report, unknown_urls), numbers, len(known))
        if not used or not markers.cited(report):
            raise Refused("The report cites nothing. Put the number of its finding after each claim, as in [1].")
        title, summary = (
            self._uncited(markers.without_links(text, unknown_urls)) for text in (given.title, given.summary)
        )
        references = [self.offered[number - 1] for number in used]

        def publish(climb: Climb) -> None:
            complete(climb, self.step, title, summary, report, references)
            save_report(self.research.job, title, f"{summary}\n\n{report}", references)

        return Reply("Published.", publish)

    def _uncited(self, text: str) -> str:
        """Remove citation markers. The title and the summary are shown in lists, without the references."""
        return " ".join(markers.renumbered(text, {}, len(self.offered)).split())

    def _is_offered(self, url: str) -> bool:
        return link_of(url).key in {link_of(reference["url"]).key for reference in self.offered}


def report(step: Step) -> None:
    writer = Writer(step)
    Conversation(step, writer.prompt, [Tool(WriteReport, writer.write, is_final=True)], MAX_TURNS).run()
