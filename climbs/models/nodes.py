"""Machines that run experiments."""

import math
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import Record, choices
from autolab.common.protocol import Confinement


class Node(Record):
    owner = models.ForeignKey(User, models.CASCADE, related_name="nodes")
    name = models.CharField(max_length=100)
    identity = models.CharField(max_length=64, help_text="Tells apart two machines that claim one name.")
    climbs = models.ManyToManyField(Climb, related_name="nodes", through="Attachment")
    protocol = models.PositiveSmallIntegerField()
    labels = models.JSONField(default=list, blank=True)
    slots = models.PositiveSmallIntegerField()
    cpu = models.CharField(max_length=150)
    gpus = models.JSONField(default=dict, blank=True, help_text="Each GPU's model, by the name that CUDA knows it by.")
    taken_gpus = models.JSONField(default=list, blank=True, help_text="Those that someone else is using.")
    problem = models.TextField(blank=True, help_text="Why it takes no runs, in its own words.")
    backlog = models.TextField(blank=True, help_text="How far its uploads are behind, in its own words.")
    shell = models.CharField(
        max_length=16, choices=choices(Confinement), blank=True, help_text="Its sandbox. Empty: it takes no commands."
    )
    sandbox = models.CharField(
        max_length=16, choices=choices(Confinement), blank=True, help_text="For runs. Empty: it cannot confine them."
    )
    confines_all = models.BooleanField(default=False, help_text="Even the runs of a climb that does not ask for it.")
    agents = models.JSONField(default=list, blank=True, help_text="The coding agents that it offers as models.")
    agent_slots = models.PositiveSmallIntegerField(default=0, help_text="How many steps they may work on at once.")
    lasts_s = models.FloatField(null=True, blank=True, help_text="How long it had when it registered. Unset: no end.")
    ends_at = models.DateTimeField(null=True, blank=True, help_text="When its allocation does.")
    seen_at = models.DateTimeField(null=True, blank=True, help_text="Unset once it has said goodbye.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_node_name_per_owner")]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def online_since() -> datetime:
        """The cutoff for being online: a node that was last seen before this time is offline."""
        return timezone.now() - timedelta(seconds=settings.RUN_LEASE_S)

    @property
    def is_online(self) -> bool:
        return self.seen_at is not None and self.seen_at >= self.online_since()

    @property
    def time_left_s(self) -> float:
        return (self.ends_at - timezone.now()).total_seconds() if self.ends_at else math.inf

    @property
    def own_gpus(self) -> list[str]:
        """The GPUs that nobody else is using."""
        return [gpu for gpu in self.gpus if gpu not in self.taken_gpus]


class Attachment(models.Model):
    """Links a node to a climb that it serves.

    A node may work for one climb and fail for another, so its health is tracked per attachment.
    """

    node = models.ForeignKey(Node, models.CASCADE, related_name="attachments")
    climb = models.ForeignKey(Climb, models.CASCADE, related_name="attachments")
    is_lasting = models.BooleanField(default=False, help_text="Whether it outlasts a `serve` that does not name it.")
    is_drained = models.BooleanField(default=False)
    served_s = models.FloatField(default=0, help_text="The climb's share of the node so far, in slot seconds.")

    has_scored = models.BooleanField(default=False, help_text="Since its daemon started.")
    failures = models.PositiveIntegerField(default=0, help_text="Runs in a row that ended with no score.")
    set_aside_for = models.TextField(blank=True, help_text="Why it is given nothing but checks.")
    checked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["node__name", "id"]
        constraints = [models.UniqueConstraint(fields=["node", "climb"], name="a_node_is_attached_once")]

    def __str__(self) -> str:
        return f"{self.node} serves {self.climb}"

    @property
    def confinement(self) -> str:
        """How the climb's runs are confined on this node, in words."""
        if not (self.climb.confine or self.node.confines_all):
            return "unconfined"
        return f"confined by {self.node.sandbox}" if self.node.sandbox else "cannot confine"

    @property
    def state(self) -> str:
        if not self.node.is_online:
            return "offline"
        if self.is_drained:
            return "drained"
        return "set_aside" if self.set_aside_for else "held_back" if self.node.problem else "online"


class JoinToken(models.Model):
    """A token that registers one node. Once used, it works only for restarting that node on the same machine."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    climb = models.ForeignKey(Climb, models.CASCADE, related_name="+")
    node = models.ForeignKey(Node, models.CASCADE, null=True, blank=True, related_name="join_tokens")
    machine = models.OneToOneField("Machine", models.CASCADE, null=True, blank=True, related_name="join_token")
    expires_at = models.DateTimeField(help_text="Unless it has been used by then.")

    def __str__(self) -> str:
        return f"join token for {self.climb}"
