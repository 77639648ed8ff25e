"""Secret environment variables for a climb's runs. Their values are never shown to users."""

from django.db import models
from django.utils import timezone

from autolab.climbs.models.climbs import Climb


class Secret(models.Model):
    climb = models.ForeignKey(Climb, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=100)
    ciphertext = models.TextField()
    set_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["climb", "name"], name="one_secret_of_a_name_per_climb")]

    def __str__(self) -> str:
        return self.name
