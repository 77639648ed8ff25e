"""Invitations for new users, and browser approvals of `autolab login`."""

from django.db import models

from autolab.climbs.models.accounts import Token, User
from autolab.climbs.models.fields import Record


class Invitation(Record):
    """A link that creates one account. It is deleted when it is used."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    author = models.ForeignKey(User, models.CASCADE, related_name="+")
    note = models.CharField(max_length=100, blank=True, help_text="Who it is for.")
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.note or f"invitation {self.short_id}"


class Approval(Record):
    """A user's approval or denial of an `autolab login`. It lasts as long as the token that it gave."""

    code = models.CharField(max_length=14, unique=True, help_text="Made from a secret that only the command has.")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    is_granted = models.BooleanField()
    expires_at = models.DateTimeField(help_text="The command must collect its token by then.")
    token = models.OneToOneField(Token, models.CASCADE, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.code
