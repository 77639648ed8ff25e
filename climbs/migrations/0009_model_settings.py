from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("climbs", "0008_commands"),
    ]

    operations = [
        migrations.AddField(
            model_name="climb",
            name="analysis_model",
            field=models.CharField(
                blank=True, help_text="For every analysis and the summary. Empty: the same model.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="max_reply_tokens",
            field=models.PositiveIntegerField(
                blank=True, help_text="The limit of one reply, thinking included. Unset: it suits the model.", null=True
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="reasoning_effort",
            field=models.CharField(
                blank=True,
                choices=[
                    ("off", "off"),
                    ("minimal", "minimal"),
                    ("low", "low"),
                    ("medium", "medium"),
                    ("high", "high"),
                    ("xhigh", "xhigh"),
                    ("max", "max"),
                ],
                help_text="Empty: the model's default.",
                max_length=8,
            ),
        ),
    ]
