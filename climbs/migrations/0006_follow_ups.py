from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("climbs", "0005_lost_runs")]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="sources",
            field=models.ManyToManyField(
                blank=True,
                help_text="What it combines, retries or reverts.",
                related_name="follow_ups",
                to="climbs.job",
            ),
        ),
    ]
