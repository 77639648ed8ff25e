"""A climb's memories."""

from django.db import models

from autolab.climbs.models import Climb, Job, User
from autolab.climbs.models.fields import Record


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
    jobs = models.ManyToManyField(Job, blank=True, related_name="memories", help_text="The experiments behind it.")

    class Meta:
        ordering = ["created_at"]
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return self.title

    @property
    def source(self) -> str:
        name = self.author.username if self.author else "AutoLab" if self.by == self.By.AUTOLAB else "a former member"
        return f"{name}, via chat" if self.via_chat else name
