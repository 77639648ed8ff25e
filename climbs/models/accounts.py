"""Users and their tokens."""

import hashlib

from django.contrib.auth.models import AbstractUser
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower

from autolab.climbs.models.fields import DOLLARS, Record


class User(AbstractUser):
    """A site admin is a user with `is_superuser`."""

    username = models.CharField(
        max_length=60,
        unique=True,
        validators=[
            RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", "Use letters, digits, dots, hyphens and underscores.")
        ],
    )
    credit_usd = models.DecimalField(
        **DOLLARS, null=True, blank=True, help_text="The most that their climbs may spend in all. Unset: no limit."
    )
    shares_name = models.BooleanField(
        default=False,
        editable=False,
        help_text="Whether an older account has this name in other letter case, as release 0.1.0 allowed.",
    )

    class Meta:
        verbose_name, verbose_name_plural = "user", "users"
        constraints = [
            models.UniqueConstraint(
                Lower("username"), condition=models.Q(shares_name=False), name="user_names_differ_in_more_than_case"
            )
        ]


class Token(Record):
    class Kind(models.TextChoices):
        PERSONAL = "personal"
        NODE = "node"
        SIGN_IN = "sign_in"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.PERSONAL)
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    node = models.OneToOneField("Node", models.CASCADE, null=True, blank=True, related_name="token")
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(kind="node", node__isnull=False) | ~models.Q(kind="node") & models.Q(node=None),
                name="node_tokens_name_their_node",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(secret: str) -> str:
        """Secrets are long and random, so a fast hash is enough."""
        return hashlib.sha256(secret.encode()).hexdigest()


class Identity(models.Model):
    """An account at a single sign-on provider, which signs one user in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=255, help_text="The provider's address.")
    subject = models.CharField(max_length=255, help_text="The provider's id for the account, which never changes.")
    label = models.CharField(max_length=255, help_text="Its email address or name there. It is only ever shown.")

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="an_identity_signs_one_user_in")]

    def __str__(self) -> str:
        return f"{self.label} at {self.issuer}"
