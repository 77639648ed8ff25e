"""Sessions of a person's own coding agent, such as Claude Code, which a node runs for a step."""

from django.db import models

from autolab.climbs.models.billing import ModelCall
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import Record, choices
from autolab.climbs.models.nodes import Node
from autolab.climbs.models.steps import Step
from autolab.common.protocol import SessionEnding

ENDINGS = choices(SessionEnding)


class AgentSession(Record):
    """One start of a coding agent. A step has a new one after each that failed.

    The agent and the step take turns. The node stores a `request`, which is a tool call or a plain reply, and the step
    stores the `answer` with the same number.
    """

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="agent_sessions")
    step = models.ForeignKey(Step, models.CASCADE, related_name="agent_sessions")
    node = models.ForeignKey(Node, models.SET_NULL, null=True, blank=True, related_name="agent_sessions")
    agent = models.CharField(max_length=50)
    call = models.OneToOneField(ModelCall, models.CASCADE, related_name="+", help_text="What it has cost.")
    tree = models.CharField(max_length=40, help_text="The files that it starts with.")
    digest = models.CharField(max_length=64, blank=True, editable=False, help_text="Of its token, once it is claimed.")

    # These may hold private text, so they are cleared when the session ends.
    task = models.JSONField(default=dict, blank=True, help_text="Its prompt, its tools and what it may do.")
    request = models.JSONField(default=dict, blank=True)
    answer = models.JSONField(default=dict, blank=True)
    files = models.JSONField(default=dict, blank=True, help_text="Each file that was sent back, as mode and blob.")

    transcript = models.JSONField(default=list, blank=True, help_text="Kept only for an experiment's steps.")
    seen_at = models.DateTimeField(null=True, blank=True, help_text="Unset until its node has claimed it.")
    overdue_since = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    ending = models.CharField(max_length=20, choices=ENDINGS, blank=True)
    detail = models.TextField(blank=True, help_text="The agent's or the node's own words on how it ended.")
    retry_at = models.DateTimeField(null=True, blank=True, help_text="When its rate limit should be over.")

    class Meta:
        ordering = ["created_at"]
        indexes = [models.Index(fields=["ending"])]

    def __str__(self) -> str:
        return self.short_id

    @property
    def outcome(self) -> str:
        """How it ended, in words."""
        place = f" on {self.node}" if self.node else ""
        return f"The agent {self.agent}{place} {_OUTCOMES.get(self.ending, 'is at work')}. {self.detail}".strip()


_OUTCOMES: dict[str, str] = {
    SessionEnding.DONE: "finished",
    SessionEnding.STOPPED: "was stopped",
    SessionEnding.NOT_INSTALLED: "is not installed",
    SessionEnding.NOT_SIGNED_IN: "is not signed in",
    SessionEnding.RATE_LIMITED: "has reached a rate limit",
    SessionEnding.HUNG: "stopped answering",
    SessionEnding.CRASHED: "crashed",
    SessionEnding.FAILED: "reported an error",
    SessionEnding.REFUSED: "refused the task",
    SessionEnding.OVER_LIMIT: "was stopped at a limit",
    SessionEnding.LOST: "was interrupted",
}
