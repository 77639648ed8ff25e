"""Language model calls, prices and API keys."""

from decimal import Decimal

from django.db import models
from django.utils import timezone

from autolab.climbs.models import encryption
from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import DOLLARS
from autolab.climbs.models.steps import Step
from autolab.common.errors import Refused

# The zero is written into the SQL, since a database uses a partial index only if it can see that its condition holds.
UNTOTALLED_CALLS = ~models.Q(
    totalled_usd=models.Func("cost_usd", template="COALESCE(%(expressions)s, 0)", output_field=models.FloatField())
)


class ModelCall(models.Model):
    """One call to a language model.

    The row is written before the call, with the worst-case cost. If the process is killed during the call, that cost
    stays.
    """

    payer = models.ForeignKey(User, models.CASCADE, related_name="model_calls", db_index=False)
    # The row outlives its climb, so deleting a climb does not refund the payer's credit.
    climb = models.ForeignKey(Climb, models.SET_NULL, null=True, related_name="model_calls", db_index=False)
    step = models.ForeignKey(Step, models.SET_NULL, null=True, related_name="model_calls")
    attempt = models.PositiveIntegerField(help_text="Its step's.")
    model = models.CharField(max_length=200)
    is_settled = models.BooleanField(default=False)
    input_tokens = models.PositiveIntegerField(default=0, help_text="The whole prompt, cached or not.")
    output_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0)
    cost_usd = models.DecimalField(**DOLLARS, null=True, blank=True, help_text="Unset where the price is unknown.")
    totalled_usd = models.DecimalField(**DOLLARS, default=0, help_text="The cost that the totals have for it.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            *(models.Index(fields=[holder, "cost_usd"]) for holder in ("climb", "payer")),
            *(
                models.Index(fields=[holder, "cost_usd"], condition=UNTOTALLED_CALLS, name=f"untotalled_of_{holder}")
                for holder in ("climb", "payer")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.model} call {self.pk}"


class ModelPrice(models.Model):
    """A model's prices in dollars per million tokens, set by a site admin. They override the published ones."""

    model = models.CharField(primary_key=True, max_length=200, help_text="As provider:name.")
    input_usd = models.DecimalField(**DOLLARS)
    output_usd = models.DecimalField(**DOLLARS)
    cache_read_usd = models.DecimalField(**DOLLARS, null=True, blank=True, help_text="Unset: as for input.")
    cache_write_usd = models.DecimalField(**DOLLARS, null=True, blank=True, help_text="Unset: as for input.")

    def __str__(self) -> str:
        return self.model

    def cost_usd(
        self, input_tokens: int, output_tokens: int, cache_read_tokens: int, cache_write_tokens: int
    ) -> Decimal:
        uncached = max(0, input_tokens - cache_read_tokens - cache_write_tokens)
        read, write = (self.input_usd if rate is None else rate for rate in (self.cache_read_usd, self.cache_write_usd))
        total = uncached * self.input_usd + cache_read_tokens * read + cache_write_tokens * write
        return Decimal(total + output_tokens * self.output_usd) / 10**6


class ProviderKey(models.Model):
    """A key for all of a person's climbs, or for one climb. It is encrypted under the server's secret key."""

    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="provider_keys")
    climb = models.ForeignKey(Climb, models.CASCADE, null=True, blank=True, related_name="provider_keys")
    provider = models.CharField(max_length=20)
    ciphertext = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["provider"]
        constraints = [
            models.UniqueConstraint(fields=["user", "provider"], name="one_key_per_user_and_provider"),
            models.UniqueConstraint(fields=["climb", "provider"], name="one_key_per_climb_and_provider"),
            models.CheckConstraint(condition=models.Q(user=None) ^ models.Q(climb=None), name="a_key_has_one_holder"),
        ]

    def __str__(self) -> str:
        return f"{self.provider} key of {self.user or self.climb}"

    def decrypt(self) -> str:
        if key := encryption.decrypt(self.ciphertext):
            return key
        raise Refused(f"The {self} was stored under another secret key. Add it again with `autolab keys add`.")
