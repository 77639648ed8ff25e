"""The audit log: the events that changed settings, roles, secrets or main."""

from django.db.models import QuerySet

from autolab.climbs.core.access import require_site_admin
from autolab.climbs.models import Climb, Event, User

ACTIONS = {
    "settings": {
        "created": "Created the climb",
        "settings_changed": "Changed settings",
        "account_memory": "Switched the use of account memory",
        "climb_deleted": "Deleted a climb",
        "credit_set": "Set a credit",
        "price_set": "Set a price",
    },
    "roles": {
        "role_set": "Set a role",
        "member_removed": "Removed a member",
        "user_added": "Added an account",
        "user_invited": "Made an invitation",
        "invitation_withdrawn": "Withdrew an invitation",
        "user_readmitted": "Issued a token and a sign-in link",
        "user_locked": "Locked an account",
        "user_unlocked": "Unlocked an account",
        "site_admin_added": "Made a site admin",
        "site_admin_removed": "Removed a site admin",
        "identity_connected": "Connected a sign-in",
        "identity_disconnected": "Disconnected a sign-in",
    },
    "secrets": {
        "secret_set": "Set a secret",
        "secret_removed": "Removed a secret",
        "key_set": "Set a provider key",
        "key_removed": "Removed a provider key",
    },
    "main": {
        "pushed": "Replaced the starting code",
        "synced": "Synced with a commit",
        "baseline_fixed": "Fixed the baseline",
        "new_best": "Merged a confirmed gain",
        "merge_requested": "Asked for a merge",
        "merged": "Merged by hand",
        "revert_requested": "Asked for a revert",
        "reverted": "Reverted",
        "prune_requested": "Asked for a prune",
        "pruned": "Pruned",
    },
}
"""For each topic, its kinds of event and the words for each."""
WORDS = {kind: words for kinds in ACTIONS.values() for kind, words in kinds.items()}


def of_climb(climb: Climb, topic: str = "") -> QuerySet[Event]:
    return _newest_first(topic).filter(climb=climb)


def of_server(actor: User, topic: str = "") -> QuerySet[Event]:
    """The changes to accounts, and to every climb."""
    require_site_admin(actor)
    return _newest_first(topic)


def _newest_first(topic: str) -> QuerySet[Event]:
    events = Event.objects.filter(kind__in=list(ACTIONS.get(topic, WORDS)))
    return events.prefetch_related("actor", "climb__owner").order_by("-id")
