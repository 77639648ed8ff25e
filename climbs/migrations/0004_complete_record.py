from typing import Any

from django.db import migrations

from autolab.climbs.experiments.upgrades import complete_record


def complete_records(apps: Any, _: Any) -> None:
    for climb in apps.get_model("climbs", "Climb").objects.all():
        complete_record(climb)


class Migration(migrations.Migration):
    dependencies = [("climbs", "0003_job_contents")]

    operations = [migrations.RunPython(complete_records, migrations.RunPython.noop)]
