"""A climb's conversation."""

from django.db import models

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import Record


class Message(Record):
    class By(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="messages")
    by = models.CharField(max_length=8, choices=By)
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    text = models.TextField()
    steers = models.BooleanField(default=False, help_text="Whether the agent's steps read it as direction.")
    gloss = models.TextField(blank=True, help_text="What the chat took it to mean, where it leans on earlier messages.")
    reply_to = models.OneToOneField("self", models.CASCADE, null=True, blank=True, related_name="reply")
    actions = models.JSONField(default=list, blank=True, help_text="What the agent did before it replied.")

    class Meta:
        ordering = ["created_at", "id"]
        indexes = [models.Index(fields=["climb", "created_at"])]

    def __str__(self) -> str:
        return self.text[:60]
