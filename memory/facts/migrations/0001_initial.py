import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import autolab.climbs.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("climbs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ClimbSwitches",
            fields=[
                (
                    "climb",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="switches",
                        serialize=False,
                        to="climbs.climb",
                    ),
                ),
                ("use_account_memory", models.BooleanField(default=True)),
            ],
            options={
                "verbose_name_plural": "climb switches",
            },
        ),
        migrations.CreateModel(
            name="Sharing",
            fields=[
                (
                    "membership",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="sharing",
                        serialize=False,
                        to="climbs.membership",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Switches",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="switches",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("use_memory", models.BooleanField(default=True)),
                (
                    "learn",
                    models.BooleanField(default=True, help_text="Whether idle threads are read in the background."),
                ),
                (
                    "review_everything",
                    models.BooleanField(default=False, help_text="Whether stated facts wait for review too."),
                ),
                ("include_sensitive", models.BooleanField(default=False)),
                (
                    "idle_minutes",
                    models.PositiveSmallIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                    ),
                ),
                (
                    "noticing_model",
                    models.CharField(blank=True, help_text="In their climbs. Empty: the server's.", max_length=200),
                ),
                (
                    "curating_model",
                    models.CharField(blank=True, help_text="In their climbs. Empty: the server's.", max_length=200),
                ),
            ],
            options={
                "verbose_name_plural": "switches",
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=autolab.climbs.models.fields.new_id,
                        editable=False,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "category",
                    models.CharField(
                        choices=[
                            ("profile", "Profile"),
                            ("preferences", "Preferences"),
                            ("topics", "Topics"),
                            ("areas", "Areas of work"),
                            ("people", "People"),
                            ("environments", "Environments"),
                        ],
                        max_length=16,
                    ),
                ),
                ("subject", models.CharField(max_length=60)),
                ("version", models.PositiveIntegerField(default=0)),
                ("read_at", models.DateTimeField(blank=True, help_text="When the agent last read it.", null=True)),
                (
                    "climb",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to="climbs.climb",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["category", "subject"],
            },
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("forgotten", "Forgotten"), ("rejected", "Rejected"), ("reworded", "Reworded")],
                        max_length=16,
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("until", models.DateTimeField(blank=True, help_text="Unset: for ever.", null=True)),
                (
                    "climb",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="climbs.climb",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=autolab.climbs.models.fields.new_id,
                        editable=False,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("text", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("person", "Written by hand"),
                            ("conversation", "Said in chat"),
                            ("tool", "Found in a log, file or page"),
                            ("import", "Imported"),
                        ],
                        max_length=16,
                    ),
                ),
                ("stated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("terms", models.TextField(blank=True, help_text="What search finds it by.")),
                (
                    "digest",
                    models.CharField(blank=True, db_index=True, help_text="Shared by its rewordings.", max_length=64),
                ),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="facts", to="facts.document"
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="climbs.message",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("person", "Written by hand"),
                            ("conversation", "Said in chat"),
                            ("tool", "Found in a log, file or page"),
                            ("import", "Imported"),
                        ],
                        max_length=16,
                    ),
                ),
                ("stated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("version", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("added", "Added"),
                            ("corrected", "Corrected"),
                            ("restored", "Restored"),
                            ("forgot", "Forgot"),
                        ],
                        max_length=16,
                    ),
                ),
                ("digest", models.CharField(blank=True, db_index=True, max_length=64)),
                (
                    "is_learned",
                    models.BooleanField(default=False, help_text="Whether background learning made it, unreviewed."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="climbs.message",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="facts.document"
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="facts.fact",
                    ),
                ),
            ],
            options={
                "ordering": ["version", "id"],
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=autolab.climbs.models.fields.new_id,
                        editable=False,
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "category",
                    models.CharField(
                        choices=[
                            ("profile", "Profile"),
                            ("preferences", "Preferences"),
                            ("topics", "Topics"),
                            ("areas", "Areas of work"),
                            ("people", "People"),
                            ("environments", "Environments"),
                        ],
                        max_length=16,
                    ),
                ),
                ("subject", models.CharField(max_length=60)),
                ("text", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("person", "Written by hand"),
                            ("conversation", "Said in chat"),
                            ("tool", "Found in a log, file or page"),
                            ("import", "Imported"),
                        ],
                        max_length=16,
                    ),
                ),
                ("stated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField(blank=True, help_text="Why it was proposed.")),
                (
                    "origin",
                    models.CharField(
                        blank=True, help_text="The log, file, page or import that it rests on.", max_length=200
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                (
                    "is_curated",
                    models.BooleanField(
                        default=True, help_text="Review shows it only once the curator has had its turn."
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "climb",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="climbs.climb",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="climbs.message",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="facts.fact",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.CheckConstraint(
                condition=models.Q(("owner", None), ("climb", None), _connector="XOR"), name="one_scope_per_document"
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                fields=("owner", "category", "subject"), name="one_document_per_account_subject"
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                fields=("climb", "category", "subject"), name="one_document_per_climb_subject"
            ),
        ),
        migrations.AddConstraint(
            model_name="exclusion",
            constraint=models.CheckConstraint(
                condition=models.Q(("owner", None), ("climb", None), _connector="XOR"), name="one_scope_per_exclusion"
            ),
        ),
    ]
