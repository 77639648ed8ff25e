import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("site", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(
                        help_text="A hash of the form's one-time key and fields.", max_length=64, unique=True
                    ),
                ),
                ("action", models.CharField(max_length=40)),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("is_done", models.BooleanField(default=False)),
                ("destination", models.TextField(blank=True, help_text="Where it led. Empty for the form's own page.")),
                (
                    "ciphertext",
                    models.TextField(blank=True, help_text="The reply, under a key that only the same form gives."),
                ),
            ],
        ),
    ]
