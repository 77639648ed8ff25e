"""Facts are private to their account or climb, so the admin shows their rows without their text."""

from autolab.climbs.admin.base import register
from autolab.memory.facts.models import documents, review, switches

register(documents.Document, "owner climb version", "category", "owner__username climb__slug")
register(documents.Fact, "document source stated_at", "source", "id document__id", hidden="text terms message")
register(documents.Change, "document kind actor created_at", "kind", "document__id", hidden="text message")
register(review.Proposal, "author climb", "category", "id author__username", hidden="text reason origin message")
register(review.Exclusion, "owner climb kind until", "kind", "owner__username climb__slug")
register(switches.Switches, "use_memory learn", "use_memory learn", "user__username")
register(switches.ClimbSwitches, "use_account_memory", "use_account_memory", "climb__slug")
register(switches.Sharing, "membership", "membership__climb", "membership__user__username")
