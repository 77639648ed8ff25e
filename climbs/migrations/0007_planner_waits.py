from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("climbs", "0006_follow_ups"),
    ]

    operations = [
        migrations.AddField(
            model_name="climb",
            name="planner_pause",
            field=models.CharField(
                blank=True, choices=[("waiting", "Waiting"), ("nothing_left", "Nothing Left")], max_length=16
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="planner_reason",
            field=models.TextField(blank=True, help_text="Why the planner paused, in its own words."),
        ),
        migrations.AddField(
            model_name="climb",
            name="planner_seen",
            field=models.JSONField(blank=True, default=dict, help_text="What the planner knew when it paused."),
        ),
        migrations.AddField(
            model_name="job",
            name="recoding_details",
            field=models.TextField(blank=True, help_text="The log or the diffs that the coder needs for that."),
        ),
        migrations.AddField(
            model_name="job",
            name="recoding_reason",
            field=models.TextField(blank=True, help_text="Why it is being coded again, while it is."),
        ),
        migrations.AddField(
            model_name="job",
            name="rivals",
            field=models.JSONField(
                blank=True, default=list, help_text="The merges that its confirmation would replace."
            ),
        ),
    ]
