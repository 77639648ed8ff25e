from typing import Any

from django.db import migrations, models


def describe_existing_climbs(apps: Any, _: object) -> None:
    """They go on as they began, with no early stops. Members of their combinations were shown only together."""
    apps.get_model("climbs", "Climb").objects.update(stop_early="off")
    jobs = apps.get_model("climbs", "Job").objects
    combinations = jobs.filter(origin="combination", status="merged").annotate(members=models.Count("sources"))
    for combination in combinations.filter(members__gt=1):
        combination.sources.update(only_together=True)


class Migration(migrations.Migration):
    dependencies = [
        ("climbs", "0011_agent_sessions"),
    ]

    operations = [
        migrations.AddField(
            model_name="climb",
            name="saved_s",
            field=models.FloatField(
                default=0, help_text="Run time that stops and short runs saved, less what those took."
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="screen_command",
            field=models.TextField(blank=True, help_text="A short run. `{run}` stands for the run command."),
        ),
        migrations.AddField(
            model_name="climb",
            name="stop_early",
            field=models.CharField(
                choices=[("auto", "Auto"), ("all", "All"), ("off", "Off")], default="auto", max_length=4
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="suggested_screen",
            field=models.TextField(blank=True, help_text="A short run that the planner proposed to people."),
        ),
        migrations.AddField(
            model_name="job",
            name="only_together",
            field=models.BooleanField(default=False, help_text="It merged in a combination, and is unproven alone."),
        ),
        migrations.AddField(
            model_name="run",
            name="by_step",
            field=models.JSONField(blank=True, help_text="The score by training step.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="shared_seed",
            field=models.PositiveIntegerField(
                blank=True, help_text="Another run's seed, used in its place.", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="short_gain",
            field=models.FloatField(blank=True, help_text="Of an experiment's short run, over main's.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="short_step",
            field=models.CharField(
                blank=True,
                choices=[("full_run", "full run"), ("audit", "audit"), ("rejected", "rejected")],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="origin",
            field=models.CharField(
                choices=[
                    ("baseline", "Baseline"),
                    ("person", "Person"),
                    ("agent", "Agent"),
                    ("tuner", "Tuner"),
                    ("combination", "Combination"),
                    ("merge", "Merge"),
                    ("revert", "Revert"),
                    ("prune", "Prune"),
                    ("research", "Research"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="ending",
            field=models.CharField(
                blank=True,
                choices=[
                    ("scored", "scored"),
                    ("crashed", "crashed"),
                    ("timed_out", "timed out"),
                    ("no_metric", "no metric"),
                    ("not_finite", "not finite"),
                    ("prep_failed", "prep failed"),
                    ("eval_failed", "eval failed"),
                    ("stopped_early", "stopped early"),
                    ("interrupted", "interrupted"),
                    ("machine_fault", "machine fault"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("screen", "screen"),
                    ("confirm", "confirm"),
                    ("repeat", "repeat"),
                    ("check", "check"),
                    ("short", "short"),
                ],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="status",
            field=models.CharField(
                choices=[
                    ("ready", "Ready"),
                    ("running", "Running"),
                    ("succeeded", "Succeeded"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("stopped", "Stopped"),
                ],
                default="ready",
                max_length=16,
            ),
        ),
        migrations.RunPython(describe_existing_climbs, migrations.RunPython.noop),
    ]
