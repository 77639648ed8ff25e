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
            name="PlannerRoom",
            fields=[
                (
                    "climb",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="climbs.climb",
                    ),
                ),
                ("characters", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "climb",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="climbs.climb",
                    ),
                ),
                ("text", models.TextField()),
                ("written_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "summaries",
            },
        ),
        migrations.CreateModel(
            name="Memory",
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
                    "by",
                    models.CharField(
                        choices=[("people", "People"), ("autolab", "Autolab"), ("research", "Research")], max_length=16
                    ),
                ),
                ("via_chat", models.BooleanField(default=False)),
                ("title", models.CharField(max_length=120)),
                ("text", models.TextField()),
                ("references", models.JSONField(blank=True, default=list)),
                ("terms", models.TextField(editable=False, help_text="What it can be searched by.")),
                (
                    "version",
                    models.PositiveIntegerField(default=1, help_text="Counts edits. An edit must name the latest."),
                ),
                ("edited_at", models.DateTimeField(blank=True, null=True)),
                (
                    "fingerprints",
                    models.JSONField(blank=True, default=list, help_text="One for each old result that it holds."),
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
                        on_delete=django.db.models.deletion.CASCADE, related_name="memories", to="climbs.climb"
                    ),
                ),
                (
                    "jobs",
                    models.ManyToManyField(
                        blank=True, help_text="The jobs behind it.", related_name="memories", to="climbs.job"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
                "ordering": ["created_at", "id"],
            },
        ),
    ]
