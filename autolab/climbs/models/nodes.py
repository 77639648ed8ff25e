"""Machines that run experiments."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import Record


class Node(Record):
    owner = models.ForeignKey(User, models.CASCADE, related_name="nodes")
    name = models.CharField(max_length=100)
    machine = models.CharField(max_length=64, help_text="Tells apart two machines that claim one name.")
    climbs = models.ManyToManyField(Climb, related_name="nodes", blank=True)
    labels = models.JSONField(default=list, blank=True)
    slots = models.PositiveSmallIntegerField()
    cpu = models.CharField(max_length=150)
    gpus = models.JSONField(default=dict, blank=True, help_text="Each GPU's model, by its index.")
    seen_at = models.DateTimeField(null=True, blank=True, help_text="Unset once it has said goodbye.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_node_name_per_owner")]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def online_since() -> datetime:
        return timezone.now() - timedelta(seconds=settings.RUN_LEASE_S)

    @property
    def is_online(self) -> bool:
        return self.seen_at is not None and self.seen_at >= self.online_since()
