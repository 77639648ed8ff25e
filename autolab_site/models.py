from django.db import models
from django.utils import timezone


class SignInAttempt(models.Model):
    """A sign-in attempt that failed or is still being checked, for the rate limit."""

    account = models.CharField(max_length=64, help_text="A hash of the name, since people type passwords there.")
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"attempt from {self.address}"
