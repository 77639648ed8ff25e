"""What forgetting will change, in words, for the dialog, the API and the command line."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from autolab.climbs.core import access
from autolab.climbs.models import Message, Thread, User
from autolab.memory.facts.traces import Traces

HEADINGS = {
    "values": "Erased for good",
    "document": "Removed, since no fact is left in it",
    "proposals": "Removed from Review",
    "reasons": "Reasons in Review that lose their mention of it",
    "messages": "Kept on the Chat page, but never again read by the chat",
    "offers": "Offers that are withdrawn",
    "titles": "Threads that become Untitled",
    "shortened": "Steering messages that lose the sentence that is this fact",
    "meanings": "Erased: what the chat took a steering message to mean",
    "summaries": "Summaries that are erased, and written again",
    "still_steering": "Not erased: these steer the agent until you stop them",
    "still_read": "Not erased: the chat made these while it knew the fact, and the agent still reads them",
}


@dataclass(frozen=True)
class Item:
    text: str
    id: str = ""
    url: str = ""


@dataclass(frozen=True)
class Section:
    kind: str
    heading: str
    items: list[Item]


def preview(user: User, traces: Traces) -> list[Section]:
    """What the person cannot read is neither listed nor counted, or this would tell of others' private threads."""
    climbs = set(access.climbs_of(user).values_list("id", flat=True)) | {traces.document.climb_id}

    def may_read(thread: Thread) -> bool:
        return thread.climb_id in climbs and thread.owner_id in (None, user.pk)

    def listed(texts: Iterable[tuple[Message, str]]) -> list[Item]:
        return [Item(text, m.id, m.get_absolute_url()) for m, text in texts if may_read(m.thread)]

    shortened = {message: left for message, left in traces.remainders.items() if left != message.steering_text}
    items = {
        "values": [Item(text) for text in traces.texts],
        "document": [Item(traces.document.path)] * traces.empties_document,
        "proposals": [Item(proposal.text, proposal.id) for proposal in traces.proposals if proposal.author == user],
        "reasons": [Item(proposal.reason, proposal.id) for proposal in traces.reasons if proposal.author == user],
        "messages": listed((m, m.text) for m in traces.messages if not (m.is_muted or m.steering_text)),
        "offers": listed((m, a["text"]) for m in traces.messages for a in m.actions if a["kind"] == Message.OFFERED),
        "titles": [Item(t.title, t.id, t.get_absolute_url()) for t in traces.threads if may_read(t)],
        "shortened": listed((m, f"{m.steering_text} → {left or '(nothing)'}") for m, left in shortened.items()),
        "meanings": listed((message, message.meaning) for message in traces.explained),
        "summaries": [Item(str(summary)) for summary in traces.summaries if summary.climb_id in climbs],
        "still_steering": listed((m, traces.remainders.get(m, m.steering_text)) for m in traces.still_steering),
        "still_read": [Item(str(r), r.id, r.get_absolute_url()) for r in traces.still_read if r.climb_id in climbs],
    }
    return [Section(kind, heading, items[kind]) for kind, heading in HEADINGS.items() if items[kind]]


def fingerprint(sections: list[Section]) -> str:
    """It changes when the list does, so that a dialog that was left open cannot erase more than it shows."""
    return hashlib.sha256(repr(sections).encode()).hexdigest()
