"""A climb's memories."""

from typing import Any

from django.db import models

from autolab.climbs.models import Climb, Job, User
from autolab.climbs.models.fields import Record
from autolab.common.sentences import title_of
from autolab.common.text import plain
from autolab.memory import search

OPENING_CHARACTERS = 600


def title_from(text: str) -> str:
    return title_of(plain(text)) or "Untitled"


class Memory(Record):
    class By(models.TextChoices):
        PEOPLE = "people"
        AUTOLAB = "autolab"
        RESEARCH = "research"

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="memories")
    by = models.CharField(max_length=16, choices=By)
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    via_chat = models.BooleanField(default=False)
    title = models.CharField(max_length=120)
    text = models.TextField()
    references = models.JSONField(default=list, blank=True)
    jobs = models.ManyToManyField(Job, blank=True, related_name="memories", help_text="The jobs behind it.")
    terms = models.TextField(editable=False, help_text="What it can be searched by.")
    version = models.PositiveIntegerField(default=1, help_text="Counts edits. An edit must name the latest.")
    edited_at = models.DateTimeField(null=True, blank=True)
    fingerprints = models.JSONField(default=list, blank=True, help_text="One for each old result that it holds.")

    class Meta:
        ordering = ["created_at", "id"]
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return self.title

    def save(self, *args: Any, **kwargs: Any) -> None:
        sources = (f"{reference['title']} {reference['url']}" for reference in self.references)
        self.terms = search.terms(" ".join([self.title, self.title, self.text, *sources]))  # The title counts double.
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return f"{self.climb.get_absolute_url()}memory/{self.id}/"

    @property
    def has_own_title(self) -> bool:
        """False if the title was derived from the start of the text, in which case an edit derives it again."""
        return self.title != title_from(self.text)

    @property
    def opening(self) -> str:
        """The preview that lists show: whole lines where possible, and of a report only its summary."""
        if self.by == self.By.RESEARCH:
            return self.text.partition("\n\n")[0]
        if len(self.text) <= 2 * OPENING_CHARACTERS:
            return self.text
        start = self.text[:OPENING_CHARACTERS]
        return start.rpartition("\n")[0] if "\n" in start[OPENING_CHARACTERS // 2 :] else f"{start}…"

    @property
    def source(self) -> str:
        if self.by != self.By.PEOPLE:
            return "AutoLab" if self.by == self.By.AUTOLAB else "deep research"
        name = self.author.username if self.author else "a former member"
        return f"{name}, via chat" if self.via_chat else name


class Summary(models.Model):
    """The model-written part of "What AutoLab knows". The best result is not stored here, but computed each time."""

    climb = models.OneToOneField(Climb, models.CASCADE, primary_key=True, related_name="+")
    text = models.TextField()
    written_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "summaries"

    def __str__(self) -> str:
        return f"The summary of {self.climb}"


class PlannerRoom(models.Model):
    """The planner's last character budget for people's memories. With no row, the default budget applies."""

    climb = models.OneToOneField(Climb, models.CASCADE, primary_key=True, related_name="+")
    characters = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.characters:,} characters"
