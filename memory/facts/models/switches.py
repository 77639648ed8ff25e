"""The memory settings of accounts and climbs."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from autolab.climbs.models import Climb, Membership, User

IDLE_MINUTES = 30


class Switches(models.Model):
    """A person's memory settings. With no row, the defaults apply. The row is also the lock for their facts."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="switches")
    use_memory = models.BooleanField(default=True)
    learn = models.BooleanField(default=True, help_text="Whether idle threads are read in the background.")
    review_everything = models.BooleanField(default=False, help_text="Whether stated facts wait for review too.")
    include_sensitive = models.BooleanField(default=False)
    idle_minutes = models.PositiveSmallIntegerField(
        default=IDLE_MINUTES, validators=[MinValueValidator(1), MaxValueValidator(24 * 60)]
    )
    noticing_model = models.CharField(max_length=200, blank=True, help_text="In their climbs. Empty: the server's.")
    curating_model = models.CharField(max_length=200, blank=True, help_text="In their climbs. Empty: the server's.")

    class Meta:
        verbose_name_plural = "switches"

    def __str__(self) -> str:
        return f"switches of {self.user}"


class ClimbSwitches(models.Model):
    climb = models.OneToOneField(Climb, models.CASCADE, primary_key=True, related_name="switches")
    use_account_memory = models.BooleanField(default=True)

    class Meta:
        verbose_name_plural = "climb switches"

    def __str__(self) -> str:
        return f"switches of {self.climb}"


class Sharing(models.Model):
    """A member lets their account's memory into the climb's shared prompts. It ends with the membership."""

    membership = models.OneToOneField(Membership, models.CASCADE, primary_key=True, related_name="sharing")

    def __str__(self) -> str:
        return f"{self.membership.user} shares with {self.membership.climb}"
