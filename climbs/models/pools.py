"""Borrowed and rented machines, and the pools that they come from."""

from django.db import models
from django.utils import timezone

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import DOLLARS, Record
from autolab.climbs.models.nodes import Node


class Pool(Record):
    """The machines that one `autolab compute serve` (the launcher) can start for a climb.

    The server only decides which machines should exist. The launcher starts and stops them.
    """

    class Provider(models.TextChoices):
        SLURM = "slurm", "Slurm"
        SKYPILOT = "skypilot", "SkyPilot"

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="pools")
    owner = models.ForeignKey(User, models.CASCADE, related_name="pools")
    name = models.SlugField(max_length=40)
    provider = models.CharField(max_length=16, choices=Provider)
    max_machines = models.PositiveSmallIntegerField()
    price_usd = models.DecimalField(**DOLLARS, help_text="For one machine for an hour.")
    idle_s = models.PositiveIntegerField(help_text="How long a machine may have nothing to run.")
    labels = models.JSONField(default=list, blank=True)

    launcher = models.CharField(max_length=64, help_text="Tells apart two launchers that claim one name.")
    is_open = models.BooleanField(default=True, help_text="Whether it may start machines.")
    offered_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(null=True, blank=True)
    needed_at = models.DateTimeField(default=timezone.now, help_text="When work that it could take last waited.")
    problem = models.TextField(blank=True, help_text="Why its launcher cannot list or end machines.")
    failures = models.PositiveIntegerField(default=0, help_text="Machines in a row that came to nothing.")
    failure = models.TextField(blank=True, help_text="Why the latest did.")
    retry_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["name", "created_at"]
        constraints = [models.UniqueConstraint(fields=["climb", "owner", "name"], name="one_pool_name_per_owner")]

    def __str__(self) -> str:
        return self.name

    @property
    def prefix(self) -> str:
        """Any machine at the provider whose name starts with this belongs to the pool, even if it has no row."""
        return f"autolab-{self.short_id}-"

    @property
    def is_online(self) -> bool:
        return self.seen_at is not None and self.seen_at >= Node.online_since()

    @property
    def state(self) -> str:
        if not self.is_open:
            return "stopped"
        return "offline" if not self.is_online else "failing" if self.failures or self.problem else "online"


class Machine(Record):
    """One machine of a pool.

    The row is created before the launch, and becomes `gone` only when the provider no longer lists the machine.
    """

    class State(models.TextChoices):
        LAUNCHING = "launching"
        PENDING = "pending"
        STARTING = "starting"
        SERVING = "serving"
        RELEASING = "releasing"
        GONE = "gone"

    COMING = (State.LAUNCHING, State.PENDING, State.STARTING)
    WANTED = (*COMING, State.SERVING)

    pool = models.ForeignKey(Pool, models.CASCADE, related_name="machines")
    seat = models.PositiveSmallIntegerField(help_text="It names the node, so a later machine can reuse its folder.")
    state = models.CharField(max_length=16, choices=State, default=State.LAUNCHING, db_index=True)
    reason = models.TextField(blank=True, help_text="Why it is pending, or why it was given back.")
    node = models.ForeignKey(Node, models.SET_NULL, null=True, blank=True, related_name="machines")
    joined_at = models.DateTimeField(null=True, blank=True)

    price_usd = models.DecimalField(**DOLLARS, help_text="For an hour.")
    free_until = models.DateTimeField(default=timezone.now, help_text="It is known to have cost nothing before this.")
    alive_at = models.DateTimeField(null=True, blank=True, help_text="When it was last known to be running.")
    ended_at = models.DateTimeField(null=True, blank=True)
    paid_s = models.FloatField(default=0)
    cost_usd = models.DecimalField(**DOLLARS, default=0)

    class Meta:
        ordering = ["created_at", "seat"]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """The machine's name at the provider."""
        return f"{self.pool.prefix}{self.short_id}"

    @property
    def node_name(self) -> str:
        return f"{self.pool.name}-{self.pool.id[:4]}-{self.seat}"

    @property
    def paid_minutes(self) -> int:
        return round(self.paid_s / 60)
