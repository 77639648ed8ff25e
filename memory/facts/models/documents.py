"""Documents, their facts and their history."""

from typing import Any

from django.db import models
from django.utils import timezone

from autolab.climbs.models import Climb, Message, User
from autolab.climbs.models.fields import Record
from autolab.memory.facts.models.scopes import Scope, in_one_scope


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


class Filed(models.Model):
    """A category and a subject, which name a document. The scope is a climb if one is set, and else an account."""

    category = models.CharField(max_length=16, choices=Category)
    subject = models.CharField(max_length=60)
    climb_id: str | None

    class Meta:
        abstract = True

    @property
    def scope_name(self) -> str:
        return "climb" if self.climb_id else "account"

    @property
    def path(self) -> str:
        return f"{self.scope_name}/{self.category}/{self.subject}"


class Document(Record, Filed):
    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="documents")
    climb = models.ForeignKey(Climb, models.CASCADE, null=True, blank=True, related_name="documents")
    version = models.PositiveIntegerField(default=0)
    read_at = models.DateTimeField(null=True, blank=True, help_text="When the agent last read it.")

    class Meta:
        ordering = ["category", "subject"]
        constraints = [
            in_one_scope("document"),
            models.UniqueConstraint(fields=["owner", "category", "subject"], name="one_document_per_account_subject"),
            models.UniqueConstraint(fields=["climb", "category", "subject"], name="one_document_per_climb_subject"),
        ]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return f"/memory/documents/{self.id}/"

    @property
    def scope(self) -> Scope:
        scope = self.owner or self.climb
        assert scope
        return scope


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
    """One remembered sentence, whose id survives corrections.

    Its text is empty while the document is restored to a version that did not have this fact.
    """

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
        """The fact as prompts show it."""
        return f"[fact {self.short_id}] {self.text}"


class Change(Statement):
    """One fact's value in one version. These rows are the only history, so deleting a fact erases all its values."""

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
