"""Running totals, so that a long climb need not count its jobs or add up its model calls for every request.

Each job and call records what the totals hold for it, so a total plus the rows that differ from that is always exact.
Read them through `climbs/core/totals.py`.
"""

from django.db import models

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import DOLLARS


class JobTotal(models.Model):
    climb = models.ForeignKey(Climb, models.CASCADE, related_name="job_totals", db_index=False)
    status = models.CharField(max_length=16)
    kind = models.CharField(max_length=16)
    origin = models.CharField(max_length=16)
    number = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["climb", "status", "kind", "origin"], name="one_job_total")]

    def __str__(self) -> str:
        return f"{self.number} {self.status}"


class CostTotal(models.Model):
    payer = models.ForeignKey(User, models.CASCADE, related_name="cost_totals")
    climb = models.ForeignKey(Climb, models.SET_NULL, null=True, related_name="cost_totals")
    cost_usd = models.DecimalField(**DOLLARS, default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["climb", "payer"], name="one_cost_total")]

    def __str__(self) -> str:
        return f"{self.payer}'s model calls"
