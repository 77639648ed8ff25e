"""The messages that steer the agent."""

from django.db.models import QuerySet

from autolab.climbs.models import Climb, Message


def steering_in(climb: Climb) -> QuerySet[Message]:
    """Oldest first. A message of which forgetting left nothing no longer steers."""
    return climb.messages.filter(steers=True).exclude(is_muted=True, remainder="").select_related("author")
