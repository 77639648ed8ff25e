"""What the server uses: disk space and time."""

from django.db import models
from django.utils import timezone

from autolab.climbs.models.climbs import Climb


class Storage(models.Model):
    """The size of a climb's folders. A background task measures them, so that reading it takes one row."""

    climb = models.OneToOneField(Climb, models.CASCADE, primary_key=True, related_name="storage")
    code_bytes = models.PositiveBigIntegerField(default=0)
    log_bytes = models.PositiveBigIntegerField(default=0)
    artifact_bytes = models.PositiveBigIntegerField(default=0)
    measured_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, help_text="When it is next measured.")

    class Meta:
        verbose_name_plural = "storage"

    def __str__(self) -> str:
        return f"storage of {self.climb_id}"

    @property
    def total_bytes(self) -> int:
        return self.code_bytes + self.log_bytes + self.artifact_bytes


class Timing(models.Model):
    """One bucket of a histogram of request or step times. All of the server's processes add to the same rows."""

    class Of(models.TextChoices):
        REQUEST = "request"
        STEP = "step"

    of = models.CharField(max_length=8, choices=Of)
    name = models.CharField(max_length=200, help_text="A request's route, or a step's kind.")
    status = models.CharField(max_length=3, blank=True, help_text="A request's HTTP status.")
    bound_s = models.FloatField(help_text="These took at most this long, and longer than the bound before it.")
    count = models.PositiveBigIntegerField(default=0)
    total_s = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["of", "name", "status", "bound_s"], name="one_row_per_bucket")]

    def __str__(self) -> str:
        return f"{self.of} {self.name}"
