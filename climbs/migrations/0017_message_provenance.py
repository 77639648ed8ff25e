from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("climbs", "0016_confined_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="facts",
            field=models.JSONField(
                blank=True, default=list, help_text="The ids of the facts that it stated or was shown."
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="sources",
            field=models.JSONField(
                blank=True,
                help_text="The ids of the messages that a reply was shown. Unset in those from 0.1.0.",
                null=True,
            ),
        ),
    ]
