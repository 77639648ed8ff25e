"""A climb's memories."""

from django.db import models

from autolab.climbs.models import Climb, Job
from autolab.climbs.models.fields import Record


class Memory(Record):
    class By(models.TextChoices):
        AUTOLAB = "autolab"

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="memories")
    by = models.CharField(max_length=16, choices=By)
    title = models.CharField(max_length=120)
    text = models.TextField()
    jobs = models.ManyToManyField(Job, blank=True, related_name="memories", help_text="The experiments behind it.")

    class Meta:
        ordering = ["created_at"]
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return self.title
