"""The chat tools that remember, correct and forget facts.

Each needs evidence in the person's own message, so that text in a log or a file cannot change their memory.
"""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from autolab.climbs.core import access
from autolab.climbs.models import Climb, Message, Step, User
from autolab.common.errors import Refused
from autolab.common.figures import count, some
from autolab.memory.facts import evidence, queries, wording
from autolab.memory.facts.actions import forgetting, learning, writing
from autolab.memory.facts.models import Fact
from autolab.memory.offers import Acting, fact_action
from autolab.research.chat.context import note_action, own_messages, person_behind, report
from autolab.research.learning.noticing import CategoryName
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool


class RememberFact(Arguments):
    """Keep a lasting fact that the person stated about themselves, their preferences, machines, work or colleagues."""

    text: Prose
    """One short sentence that stands alone and keeps to their words, as in "Trains on four A100s."."""
    quote: str
    """The words of their message that state it, copied exactly."""
    category: CategoryName
    subject: Prose = ""
    """A word or two that name its document, such as "plots" or "tundra". Use an existing one where it fits."""
    only_this_climb: bool = False
    """True if it would be wrong or useless in their other projects. Every member of the climb then sees it."""
    is_sensitive: bool = False
    """True if it concerns someone's health, money, beliefs, politics, sexuality, origin or legal troubles."""


class CorrectFact(Arguments):
    """Replace a fact that the person says is wrong or has changed. The old value stays in its history."""

    id: str
    text: Prose
    """The whole sentence, as it should now read."""
    quote: str
    """The words of their message that correct it, copied exactly."""


class ForgetFacts(Arguments):
    """Erase facts for good, with all their earlier values. Only if the person's latest message asks for it."""

    ids: list[str] = Field(min_length=1, max_length=20)


@dataclass(frozen=True)
class Remembering:
    step: Step
    asked: Message

    @property
    def tools(self) -> list[Tool[Any]]:
        return [Tool(RememberFact, self.remember), Tool(CorrectFact, self.correct), Tool(ForgetFacts, self.forget)]

    def remember(self, new: RememberFact) -> Reply:
        def effect(climb: Climb) -> str:
            person = self._person(climb)
            message = self._source_of(person, new.text, new.quote, is_sensitive=new.is_sensitive)
            if learning.scope_for(person, climb, only_this_climb=new.only_this_climb) == climb:
                fields = {"text": wording.checked(new.text), "category": new.category, "subject": new.subject}
                return self._for_the_climb(person, climb, "remember_fact", fields | {"message": message.id})
            fact, is_new = writing.add(person, person, new.text, new.category, new.subject, message)
            return report(self.step, fact_action("fact_saved" if is_new else "fact_known", fact, self.asked))

        return Reply("", effect)

    def correct(self, correction: CorrectFact) -> Reply:
        def effect(climb: Climb) -> str:
            person, old = self._person(climb), self._fact(correction.id)
            message = self._source_of(person, correction.text, correction.quote, corrects=old.text)
            if old.document.climb_id:
                fields = {"fact": old.id, "was": old.text, "text": wording.checked(correction.text)}
                return self._for_the_climb(person, climb, "correct_fact", fields | {"message": message.id})
            fact = writing.correct(person, old, correction.text, message)
            return report(self.step, fact_action("fact_corrected", fact, self.asked))

        return Reply("", effect)

    def forget(self, which: ForgetFacts) -> Reply:
        def effect(climb: Climb) -> str:
            person, facts = self._person(climb), {self._fact(prefix) for prefix in which.ids}
            if not evidence.asks_to_forget(self.asked):
                raise Refused('Their message does not ask for that. If they want it, they can write "forget".')
            erased = [forgetting.forget(person, fact, self.asked) for fact in facts]
            text = f"Forgot {count(len(facts), 'fact')}."
            if kept := {message for traces in erased for message in traces.still_steering}:
                text += f" {count(len(kept), 'steering message')} may still say it. Stop steering is under each."
            made = {row for traces in erased for row in traces.still_read if row.climb_id == climb.id}
            if made:
                text += f" These may repeat it, and are not erased: {some(sorted(row.short_id for row in made))}."
            note_action(self.step, "fact_forgotten", "", text)
            return text

        return Reply("", effect)

    def _for_the_climb(self, person: User, climb: Climb, what: str, arguments: dict[str, str]) -> str:
        return report(self.step, Acting(person, climb, self.asked).do_or_offer(what, arguments))

    def _person(self, climb: Climb) -> User:
        person = person_behind(self.asked)
        if not queries.own_scopes(person, climb):
            raise Refused("They have turned memory off.")
        return person

    def _fact(self, prefix: str) -> Fact:
        return access.by_prefix(queries.facts_in(queries.scopes_for(self.step)), prefix, "fact", "search_memory")

    def _source_of(
        self, person: User, text: str, quote: str, corrects: str = "", *, is_sensitive: bool = False
    ) -> Message:
        shown = evidence.stated(text, quote, own_messages(self.asked), corrects)
        if shown is None:
            raise Refused("That quotation is not in their own words. Quote them exactly, or ask them to state it.")
        if shown.review_reason:
            raise Refused("The fact says something that they did not. Keep to their words.")
        if (is_sensitive or wording.is_sensitive(text)) and not queries.switches_of(person).include_sensitive:
            raise Refused("That is sensitive. It is left out unless they turn on Include sensitive topics, in Memory.")
        return shown.message
