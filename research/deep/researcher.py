"""The research step: one researcher searches, reads, and hands in claims, each with a passage that backs it."""

from functools import partial

from pydantic import Field

from autolab.climbs.literature.actions.deep_research import end_topic
from autolab.climbs.models import Step
from autolab.common.errors import Refused
from autolab.research.agent.facts import Facts
from autolab.research.deep.brief import brief
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import render
from autolab.research.web.references import Checker, Citation
from autolab.research.web.tools import Web

MAX_TURNS = 18
MAX_FINDINGS = 12


class Finding(Citation):
    quote: Prose = ""
    """One unbroken sentence or less that backs the claim, copied exactly from its text or abstract. It is checked."""
    claim: Prose = Field(min_length=1, max_length=700)
    """What the source shows, with its numbers and the setting in which they were measured."""


class SubmitFindings(Arguments):
    """Hand in what you found. This ends your work."""

    findings: list[Finding] = Field(max_length=MAX_FINDINGS)
    gaps: Prose = Field(default="", max_length=1000)
    """What you looked for and did not find, and where sources disagree."""


def research(step: Step) -> None:
    def prompt(budget: int) -> Prompt:
        facts = Facts(step).preamble()
        task = render("research_task", topic=step.topic, facts=facts, turns=MAX_TURNS - 6, **brief(step, budget))
        return Prompt(render("research"), task)

    tools = [*Web(step).tools, *Facts(step).tools, Tool(SubmitFindings, partial(_submit, step), is_final=True)]
    Conversation(step, prompt, tools, MAX_TURNS).run()


def _submit(step: Step, given: SubmitFindings) -> Reply:
    if not (given.findings or step.state.get("web_calls")):
        raise Refused("You have not looked yet. Search first.")
    checker = Checker(step, MAX_TURNS, needs_quotes=True)
    checked = [(finding.claim, checker.check(finding)) for finding in given.findings]
    checker.settle()
    findings = [{"claim": claim, "reference": reference} for claim, reference in checked if reference]
    dropped = len(checked) - len(findings)
    gaps = f"{given.gaps} {dropped} of its findings failed the check of references." if dropped else given.gaps
    return Reply("Received.", lambda climb: end_topic(climb, step, findings, gaps.strip()))
