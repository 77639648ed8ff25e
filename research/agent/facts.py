"""Read-only access to long-term facts, for any step's prompt and tools."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from autolab.climbs.chat.actions.provenance import note_shown
from autolab.climbs.core import access
from autolab.climbs.models import Step
from autolab.common.figures import count
from autolab.memory.facts import queries
from autolab.memory.facts.actions.writing import mark_documents_read
from autolab.memory.facts.models import Category, Document, Fact
from autolab.research.llm.loop import budget_of
from autolab.research.llm.tools import Arguments, Tool
from autolab.research.prompts import clip, render

ABOUT_THE_PERSON = (Category.PREFERENCES, Category.PROFILE)
ABOUT_THE_WORK = (Category.PREFERENCES, Category.ENVIRONMENTS, Category.PROFILE, Category.AREAS)
MAX_INDEXED = 40
FACTS_IN_A_SEARCH = 10


class ReadFacts(Arguments):
    """Read a document of long-term facts about a person, their work or their machines."""

    id: str


class Facts:
    def __init__(self, step: Step) -> None:
        self.step = step

    @property
    def tools(self) -> list[Tool[Any]]:
        has_any = queries.documents_in(queries.scopes_for(self.step)).exists()
        return [Tool(ReadFacts, self.read_facts)] if has_any else []

    def preamble(self, categories: tuple[str, ...] = ABOUT_THE_WORK) -> str:
        """The documents of these categories that fit, and an index of the rest. Empty where there are no facts."""
        documents = by_document(queries.facts_in(queries.scopes_for(self.step)))
        remaining, loaded = budget_of(self.step) // 16, {}
        for category in categories:
            for document in (document for document in documents if document.category == category):
                if len(text := in_full(document, documents[document])) <= remaining:
                    loaded[document], remaining = text, remaining - len(text)
        self.note(loaded, "loaded", [fact for document in loaded for fact in documents[document]])
        rest = [
            f"- {heading_of(document)}, {count(len(facts), 'fact')}"
            for document, facts in documents.items()
            if document not in loaded
        ]
        listed = rest[: MAX_INDEXED // (1 + self.step.state.get("shrinks", 0))]
        return render("_facts", loaded=list(loaded.values()), index=listed, unlisted=len(rest) - len(listed))

    def matching(self, words: str) -> str:
        found = queries.search(queries.facts_in(queries.scopes_for(self.step)), words)[:FACTS_IN_A_SEARCH]
        documents = by_document(found)
        self.note(documents, "read", found)
        return "\n".join(in_full(document, facts) for document, facts in documents.items())

    def read_facts(self, which: ReadFacts) -> str:
        documents = queries.documents_in(queries.scopes_for(self.step))
        document = access.by_prefix(documents, which.id, "document", "The index")
        facts = list(queries.live_facts([document]))
        self.note([document], "read", facts)
        return clip(in_full(document, facts), budget_of(self.step) // 6)

    def note(self, documents: Iterable[Document], how: str, facts: Iterable[Fact] = ()) -> None:
        entries = {document.id: {"id": document.id, "path": document.path, "how": how} for document in documents}
        mark_documents_read(list(entries))
        if self.step.kind == Step.Kind.CHAT:
            earlier = {entry["id"]: entry for entry in self.step.state.get("documents_used", [])}
            self.step.state["documents_used"] = list((entries | earlier).values())
            note_shown(self.step, facts=[fact.id for fact in facts])


def by_document(facts: Iterable[Fact]) -> dict[Document, list[Fact]]:
    documents = defaultdict(list)
    for fact in facts:
        documents[fact.document].append(fact)
    return dict(documents)


def heading_of(document: Document) -> str:
    whose = f"about {document.owner}" if document.owner_id else "of this climb"
    return f"[document {document.short_id}] {document.category}/{document.subject}, {whose}"


def in_full(document: Document, facts: Iterable[Fact]) -> str:
    return "\n".join([f"## {heading_of(document)}", *(f"- {fact.line}" for fact in facts)])
