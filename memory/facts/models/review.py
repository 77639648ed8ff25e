"""Proposed facts that wait for review, and exclusions that block a fact from being learned."""

from django.db import models

from autolab.climbs.models import Climb, User
from autolab.climbs.models.fields import Record
from autolab.memory.facts.models.documents import Fact, Filed, Statement
from autolab.memory.facts.models.scopes import Scope, in_one_scope


class Proposal(Record, Statement, Filed):
    """A fact that waits for its author's review."""

    climb = models.ForeignKey(Climb, models.CASCADE, null=True, blank=True, related_name="+")
    replaces = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="+")
    reason = models.TextField(blank=True, help_text="Why it was proposed.")
    origin = models.CharField(max_length=200, blank=True, help_text="The log, file, page or import that it rests on.")
    digest = models.CharField(max_length=64)
    is_curated = models.BooleanField(default=True, help_text="Review shows it only once the curator has had its turn.")

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return f"proposal {self.short_id}"

    @property
    def scope(self) -> Scope:
        scope = self.climb or self.author
        assert scope
        return scope


class Exclusion(models.Model):
    """Keeps a sentence from being learned. It holds a keyed hash, and never the words."""

    class Kind(models.TextChoices):
        FORGOTTEN = "forgotten"
        REJECTED = "rejected"
        REWORDED = "reworded"

    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    climb = models.ForeignKey(Climb, models.CASCADE, null=True, blank=True, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    digest = models.CharField(max_length=64, db_index=True)
    until = models.DateTimeField(null=True, blank=True, help_text="Unset: for ever.")

    class Meta:
        constraints = [in_one_scope("exclusion")]

    def __str__(self) -> str:
        return f"exclusion {self.pk}"
