"""Documents, their facts and history, and what waits to join them or is kept out."""

from typing import Any

from django.db import models
from django.utils import timezone

from autolab.climbs.models import Climb, Message, User
from autolab.climbs.models.fields import Record

Scope = User | Climb
"""Whose memory it is: an account's, or a climb's."""


class Category(models.TextChoices):
    PROFILE = "profile"
    PREFERENCES = "preferences"
    TOPICS = "topics"
    AREAS = "areas", "Areas of work"
    PEOPLE = "people"
    ENVIRONMENTS = "environments"


class Source(models.TextChoices):
    PERSON = "person", "Written by hand"
    CONVERSATION = "conversation", "Said in chat"
    TOOL = "tool", "Found in a log, file or page"
    IMPORT = "import", "Imported"


def of(scope: Scope) -> dict[str, Any]:
    """The columns that put a row in a scope."""
    return {"owner": None, "climb": scope} if isinstance(scope, Climb) else {"owner": scope, "climb": None}


def _in_one_scope(name: str) -> models.CheckConstraint:
    return models.CheckConstraint(condition=models.Q(owner=None) ^ models.Q(climb=None), name=f"a_{name}_has_one_scope")


class Document(Record):
    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="documents")
    climb = models.ForeignKey(Climb, models.CASCADE, null=True, blank=True, related_name="documents")
    category = models.CharField(max_length=16, choices=Category)
    subject = models.CharField(max_length=60)
    version = models.PositiveIntegerField(default=0)
    read_at = models.DateTimeField(null=True, blank=True, help_text="When the agent last read it.")

    class Meta:
        ordering = ["category", "subject"]
        constraints = [
            _in_one_scope("document"),
            models.UniqueConstraint(fields=["owner", "category", "subject"], name="one_document_per_account_subject"),
            models.UniqueConstraint(fields=["climb", "category", "subject"], name="one_document_per_climb_subject"),
        ]

    def __str__(self) -> str:
        return self.path

    @property
    def scope(self) -> Scope:
        scope = self.owner or self.climb
        assert scope
        return scope

    @property
    def scope_name(self) -> str:
        return "climb" if self.climb_id else "account"

    @property
    def path(self) -> str:
        return f"{self.scope_name}/{self.category}/{self.subject}"

    def get_absolute_url(self) -> str:
        return f"/memory/documents/{self.id}/"


class Statement(models.Model):
    """A sentence, and where it came from."""

    text = models.TextField(blank=True)
    source = models.CharField(max_length=16, choices=Source)
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, blank=True, related_name="+")
    stated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @property
    def statement(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("text", "source", "author_id", "message_id", "stated_at")}


class Fact(Record, Statement):
    """It keeps its id through corrections. Its text is empty while an older version, without it, is restored."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="facts")
    terms = models.TextField(blank=True, help_text="What search finds it by.")
    digest = models.CharField(max_length=64, blank=True, db_index=True, help_text="Shared by its rewordings.")

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return f"fact {self.short_id}"

    def get_absolute_url(self) -> str:
        return f"/memory/documents/{self.document_id}/#fact-{self.id}"

    @property
    def category(self) -> str:
        return self.document.category

    @property
    def line(self) -> str:
        """How prompts show it."""
        return f"[fact {self.short_id}] {self.text}"


class Change(Statement):
    """What one fact became in one version. History has no other copy, so deleting a fact erases all its values."""

    class Kind(models.TextChoices):
        ADDED = "added"
        CORRECTED = "corrected"
        RESTORED = "restored"
        FORGOT = "forgot"

    document = models.ForeignKey(Document, models.CASCADE, related_name="changes")
    version = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    fact = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="changes")
    digest = models.CharField(max_length=64, blank=True, db_index=True)
    actor = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    is_learned = models.BooleanField(default=False, help_text="Whether background learning made it, unreviewed.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["version", "id"]

    def __str__(self) -> str:
        return f"change {self.pk}"


class Proposal(Record, Statement):
    """A fact that waits for its author's review. It goes to their account unless it names a climb."""

    climb = models.ForeignKey(Climb, models.CASCADE, null=True, blank=True, related_name="+")
    category = models.CharField(max_length=16, choices=Category)
    subject = models.CharField(max_length=60)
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

    @property
    def scope_name(self) -> str:
        return "climb" if self.climb_id else "account"

    @property
    def path(self) -> str:
        return f"{self.scope_name}/{self.category}/{self.subject}"


class Bar(models.Model):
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
        constraints = [_in_one_scope("bar")]

    def __str__(self) -> str:
        return f"bar {self.pk}"
