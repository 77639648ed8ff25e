"""What the chat does for a climb in words that every member can read.

From a private thread in a climb with other members it is only offered, and waits in the reply for the person's yes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from autolab.climbs.chat.actions import messages
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import locked, update
from autolab.climbs.experiments.actions import submissions
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Climb, Message, Role, User
from autolab.climbs.models.fields import new_id
from autolab.memory import actions as memories
from autolab.memory.facts import queries, wording
from autolab.memory.facts.actions import writing
from autolab.memory.facts.models import Fact

Action = dict[str, Any]
"""An entry of a reply's `actions`: a `kind`, the `id` of the row that it made or changed, and a `text`."""


def fact_action(kind: str, fact: Fact, asked: Message) -> Action:
    return {"kind": kind, "id": fact.id, "text": fact.text, "readers": queries.readers_of(fact, asked.thread)}


@dataclass(frozen=True)
class Acting:
    """Each method is one thing that can be offered. Its arguments are stored as JSON until then."""

    person: User
    climb: Climb
    asked: Message

    def steer(self, meaning: str) -> Action:
        steering = messages.steer_by(self.climb, self.asked, meaning)
        return {"kind": "steered", "id": steering.id, "text": "Passed on to the agent's next steps."}

    def queue_experiment(self, name: str, idea: str) -> Action:
        job = submissions.submit(self.person, self.climb, submissions.Submission(idea=idea, name=name))
        return {"kind": "queued", "id": job.id, "text": f"Queued {job}."}

    def start_research(self, question: str, context: str, depth: str) -> Action:
        job = deep_research.start(self.person, self.climb, question=question, context=context, depth=depth)
        return {"kind": "research_started", "id": job.id, "text": f"Started the deep research {job}"}

    def save_memory(self, text: str, title: str) -> Action:
        kept = memories.add(self.person, self.climb, text, title, via_chat=True)
        text = f"Saved the memory {kept.short_id} {kept.title.removesuffix('.')}."
        return {"kind": "memory_saved", "id": kept.id, "text": text}

    def remember_fact(self, text: str, category: str, subject: str, message: str) -> Action:
        stated_in = Message.objects.get(pk=message)
        fact, is_new = writing.add(self.person, self.climb, text, category, subject, stated_in)
        return fact_action("fact_saved" if is_new else "fact_known", fact, self.asked)

    def correct_fact(self, fact: str, was: str, text: str, message: str) -> Action:
        old, stated_in = queries.fact_for(self.person, fact), Message.objects.get(pk=message)
        return fact_action("fact_corrected", writing.correct(self.person, old, text, stated_in, was), self.asked)

    def do(self, what: str, arguments: dict[str, str]) -> Action:
        method: Callable[..., Action] = getattr(self, what)
        return method(**arguments)

    def do_or_offer(self, what: str, arguments: dict[str, str]) -> Action:
        if not (self.asked.thread.is_private and queries.has_other_members(self.climb)):
            return self.do(what, arguments)
        require_role(self.person, self.climb, Role.RESEARCHER)
        text = _in_words(what, arguments | {"said": self.asked.text})
        return {"kind": Message.OFFERED, "id": new_id(), "text": text, "what": what, "arguments": arguments}


_LINES = {
    "steer": ["Copy your message to the shared thread, to steer the agent: {said}", "Taken to mean: {meaning}"],
    "queue_experiment": ["Queue the experiment: {name}", "Idea: {idea}"],
    "start_research": ["Start {depth} research on: {question}", "Context: {context}"],
    "save_memory": ["Save in the climb's memory: {text}", "Title: {title}"],
    "remember_fact": ["Keep as a fact of the climb: {text}", "Filed under: {category}/{subject}"],
    "correct_fact": ["Correct the climb's fact: {was}", "To: {text}"],
}


def _in_words(what: str, arguments: dict[str, str]) -> str:
    """Every word that other members would see."""
    shown = arguments | {"subject": wording.subject_of(arguments.get("subject", ""))}
    return "\n".join(line for template in _LINES[what] if not (line := template.format(**shown)).endswith(": "))


def decide(user: User, reply: Message, offer_id: str, *, is_confirmed: bool) -> Message:
    """Carry out an offer or decline it. Either replaces it in the reply, so it cannot be done twice."""
    with locked(reply.climb_id) as climb:
        current = climb.messages.filter(pk=reply.pk, thread__owner=user).first()
        offers = [a for a in current.actions if (a["kind"], a["id"]) == (Message.OFFERED, offer_id)] if current else []
        if not (current and current.reply_to and offers):
            raise Missing("That offer has already been dealt with.")
        offer, acting = offers[0], Acting(user, climb, current.reply_to)
        declined = {"kind": "declined", "id": "", "text": f"Not shared. {offer['text']}"}
        done = acting.do(offer["what"], offer["arguments"]) if is_confirmed else declined
        update(current, actions=[done if action is offer else action for action in current.actions])
    return current
