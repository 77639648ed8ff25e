"""The second model call of a learning pass: add, replace or skip each new fact, and choose its document.

The model cannot change a fact's text or source.
"""

from typing import Literal

from autolab.climbs.models import Step
from autolab.memory.facts import queries
from autolab.memory.facts.actions import learning
from autolab.memory.facts.models import Fact, Proposal
from autolab.memory.facts.models.scopes import Scope
from autolab.research.learning.noticing import MAX_TRIES, CategoryName
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import clip, render

RELATED_TO_EACH = 8
MAX_REASON_CHARACTERS = 300


class Filing(Arguments):
    number: int
    """Of the new fact."""
    decision: Literal["add", "replace", "skip"]
    category: CategoryName | None = None
    subject: Prose = ""
    replaces: str = ""
    """The id of the fact that it replaces."""
    reason: Prose = ""
    """One plain sentence, for the person, on why it is worth keeping."""


class FileFacts(Arguments):
    """Say what becomes of each new fact. This ends your work."""

    filings: list[Filing]


def curate(step: Step, model: str) -> None:
    def prompt(budget: int) -> Prompt:
        proposals, scopes = _numbered(step), _scopes(step)
        facts = list(queries.facts_in(scopes))
        found = (queries.search(facts, f"{new.text} {new.subject}") for new in proposals.values())
        related = dict.fromkeys(fact for best in found for fact in best[:RELATED_TO_EACH])
        task = render(
            "curate_task",
            index=clip("\n".join(document.path for document in queries.documents_in(scopes)), budget // 10),
            related=clip("\n".join(f"{fact.document.path}: {fact.line}" for fact in related), budget // 2),
            noticed="\n".join(f"{number}. {new.path}: {new.text}" for number, new in proposals.items()),
        )
        return Prompt(render("curate"), task)

    def file(decided: FileFacts) -> Reply:
        return Reply("Filed.", lambda _: _file(step, decided.filings))

    Conversation(step, prompt, [Tool(FileFacts, file, is_final=True)], MAX_TRIES, model=model).run()


def _scopes(step: Step) -> list[Scope]:
    messages = learning.unread(step)
    return queries.own_scopes(messages[0].author, step.climb) if messages and messages[0].author else []


def _numbered(step: Step) -> dict[int, Proposal]:
    return {step.state["noticed"].index(new.id) + 1: new for new in learning.uncurated(step)}


def _file(step: Step, filings: list[Filing]) -> None:
    proposals = _numbered(step) if learning.unread(step) else {}
    for filing in filings:
        if (new := proposals.pop(filing.number, None)) is None:
            continue
        if filing.decision == "skip":
            learning.drop(new)
        else:
            place = (filing.category or new.category, filing.subject or new.subject)
            learning.curate(new, *place, _replaced(step, filing), filing.reason[:MAX_REASON_CHARACTERS])


def _replaced(step: Step, filing: Filing) -> Fact | None:
    if filing.decision != "replace" or not filing.replaces.isalnum():
        return None
    return queries.facts_in(_scopes(step)).filter(pk__startswith=filing.replaces).first()
