"""A climb's conversations: one thread that all its members share, and any number of private ones."""

from django.db import models
from django.utils import timezone

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import Record


class Thread(Record):
    climb = models.ForeignKey(Climb, models.CASCADE, related_name="threads")
    owner = models.ForeignKey(
        User, models.CASCADE, null=True, blank=True, related_name="threads", help_text="Unset: the shared thread."
    )
    title = models.CharField(max_length=120, blank=True)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="branches")
    uses_memory = models.BooleanField(default=True)
    active_at = models.DateTimeField(default=timezone.now, help_text="When its latest message was written.")

    class Meta:
        ordering = ["-active_at"]
        constraints = [
            models.UniqueConstraint(fields=["climb"], condition=models.Q(owner=None), name="one_shared_thread")
        ]

    def __str__(self) -> str:
        return (self.title or "New thread") if self.is_private else "Shared thread"

    @property
    def is_private(self) -> bool:
        return self.owner_id is not None

    def get_absolute_url(self) -> str:
        return f"{self.climb.get_absolute_url()}chat/{f'{self.id}/' if self.is_private else ''}"


class Message(Record):
    class By(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"

    OFFERED = "offered"
    """The kind of a reply's action that waits for the person to confirm it."""

    climb = models.ForeignKey(
        Climb, models.CASCADE, related_name="messages", help_text="Its messages include those of private threads."
    )
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="messages")
    by = models.CharField(max_length=8, choices=By)
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    text = models.TextField()
    steers = models.BooleanField(
        default=False, help_text="Whether the agent's steps read it as direction. Only ever set in the shared thread."
    )
    meaning = models.TextField(blank=True, help_text="What the chat took it to mean, if it leans on earlier messages.")
    original = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="copies", help_text="What it is a copy of."
    )
    draft = models.TextField(blank=True, help_text="As much of its reply as has been written.")
    is_new = models.BooleanField(default=False, help_text="Whether background learning has yet to read it.")
    is_muted = models.BooleanField(default=False, help_text="It holds a forgotten fact, so chat never reads it again.")
    remainder = models.TextField(blank=True, help_text="The sentences of a muted message that still steer.")

    reply_to = models.OneToOneField("self", models.CASCADE, null=True, blank=True, related_name="reply")
    actions = models.JSONField(default=list, blank=True, help_text="What the agent did before it replied.")
    documents_used = models.JSONField(default=list, blank=True, help_text="The documents of facts that the agent had.")
    readings = models.JSONField(default=list, blank=True, help_text="What tools returned, until learning has read it.")
    facts = models.JSONField(default=list, blank=True, help_text="The ids of the facts that it stated or was shown.")
    sources = models.JSONField(
        null=True, blank=True, help_text="The ids of the messages that a reply was shown. Unset in those from 0.1.0."
    )

    class Meta:
        ordering = ["created_at", "id"]
        indexes = [
            models.Index(fields=["climb", "created_at"]),
            models.Index(fields=["thread", "created_at"]),
            models.Index(fields=["thread"], condition=models.Q(is_new=True), name="new_messages"),
        ]

    def __str__(self) -> str:
        return self.text[:60]

    @property
    def steering_text(self) -> str:
        """What the agent's steps read of it as direction, if anything."""
        return (self.remainder if self.is_muted else self.text) if self.steers else ""

    def get_absolute_url(self) -> str:
        return f"{self.thread.get_absolute_url()}?at={self.id}#message-{self.id}"
