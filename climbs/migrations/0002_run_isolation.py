import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("climbs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="climb",
            name="cache",
            field=models.JSONField(
                blank=True, default=list, help_text="Paths that only runs of the same commit share."
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="data_writes",
            field=models.JSONField(blank=True, default=list, help_text="Files under --data that runs have written."),
        ),
        migrations.AddField(
            model_name="run",
            name="data_writes",
            field=models.JSONField(blank=True, default=list, help_text="Files under --data that it wrote."),
        ),
        migrations.AddField(
            model_name="run",
            name="outside_writes",
            field=models.JSONField(blank=True, default=list, help_text="Other files that it left outside its tree."),
        ),
        migrations.AddField(
            model_name="run",
            name="warnings",
            field=models.JSONField(
                blank=True, default=list, help_text="What the node could not isolate, with the fix."
            ),
        ),
        migrations.CreateModel(
            name="Environment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("python", models.CharField(max_length=100)),
                (
                    "packages",
                    models.JSONField(blank=True, default=dict, help_text="Each package's version, by its name."),
                ),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="environments", to="climbs.climb"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="environment",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="climbs.environment",
            ),
        ),
        migrations.AddConstraint(
            model_name="environment",
            constraint=models.UniqueConstraint(fields=("climb", "digest"), name="an_environment_is_stored_once"),
        ),
    ]
