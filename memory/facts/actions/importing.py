"""Importing. Nothing that is imported becomes a fact until the person has reviewed it."""

from collections import Counter

from autolab.climbs.models import Climb, User
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.text import plain
from autolab.memory.facts import exchange, queries, wording
from autolab.memory.facts.actions import reviewing, writing
from autolab.memory.facts.models import Proposal, Source
from autolab.memory.facts.models.scopes import Scope

OUTCOMES = {
    "proposed": "to review",
    "known": "already in memory",
    "waiting": "already waiting for review",
    "excluded": "left out as forgotten or rejected",
    "sensitive": "left out as sensitive",
    "needs_climb": "left out as a climb's, to be imported into one",
    "invalid": f"left out as empty or longer than {wording.MAX_CHARACTERS} characters",
}


def import_facts(user: User, scope: Scope, text: str, name: str = "", climb: Climb | None = None) -> dict[str, int]:
    """Propose each fact in `text`, and return a count for each outcome. A repeated import proposes nothing.

    Facts that were exported from a climb never go to an account. They go to `climb`, if one is given.
    """
    climb = scope if isinstance(scope, Climb) else climb
    entries, is_export = exchange.entries_in(text), exchange.is_export(text)
    origin = plain(name)[:200] or ("an export" if is_export else "pasted notes")
    writable = [place for place in (user, climb) if place and queries.may_write(user, place)]
    allows_sensitive = is_export or queries.switches_of(user).include_sensitive

    def outcome_of(entry: exchange.Entry) -> str:
        try:
            sentence = wording.checked(entry.text)
        except Refused:
            return "invalid"
        if wording.is_sensitive(sentence) and not allows_sensitive:
            return "sensitive"
        target = climb if entry.is_of_a_climb else scope
        if target is None or target not in writable:
            return "needs_climb"
        proposal = Proposal(
            text=sentence,
            source=Source.IMPORT,
            author=user,
            origin=origin,
            climb=target if isinstance(target, Climb) else None,
            category=entry.category,
            subject=entry.subject,
        )
        return reviewing.propose(proposal, [target])

    with writing.changing(user, scope), writing.changing(user, user):
        counts = Counter(map(outcome_of, entries))
    return {outcome: counts[outcome] for outcome in OUTCOMES}


def in_words(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{counts[outcome]:,} {words}" for outcome, words in OUTCOMES.items() if counts[outcome])
    return f"Read {count(sum(counts.values()), 'fact')}{': ' if parts else ''}{parts}."
