from django.db import models
from django.utils import timezone


class SignInAttempt(models.Model):
    """A sign-in attempt that failed or is still being checked, for the rate limit."""

    account = models.CharField(max_length=64, help_text="A hash of the name, since people type passwords there.")
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"attempt from {self.address}"


class SentForm(models.Model):
    """One send of a form. `pages/resending.py` answers a second send from this row."""

    digest = models.CharField(max_length=64, unique=True, help_text="A hash of the form's one-time key and fields.")
    action = models.CharField(max_length=40)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    is_done = models.BooleanField(default=False)
    destination = models.TextField(blank=True, help_text="Where it led. Empty for the form's own page.")
    ciphertext = models.TextField(blank=True, help_text="The reply, under a key that only the same form gives.")

    def __str__(self) -> str:
        return f"form {self.action}"
