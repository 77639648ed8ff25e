from typing import Any

import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models


def mark_shared_names(apps: Any, _: object) -> None:
    """Accounts whose names differ only in case all stay. The oldest of each set holds the name against newcomers."""
    users, seen = apps.get_model("climbs", "User").objects, set()
    for user_id, username in users.order_by("id").values_list("id", "username"):
        if username.lower() in seen:
            users.filter(id=user_id).update(shares_name=True)
        seen.add(username.lower())


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("climbs", "0013_team_projects"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="token",
            field=models.OneToOneField(
                blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="climbs.token"
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="shares_name",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="Whether an older account has this name in other letter case, as release 0.1.0 allowed.",
            ),
        ),
        migrations.AlterField(
            model_name="approval",
            name="expires_at",
            field=models.DateTimeField(help_text="The command must collect its token by then."),
        ),
        migrations.RunPython(mark_shared_names, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"),
                condition=models.Q(("shares_name", False)),
                name="user_names_differ_in_more_than_case",
            ),
        ),
    ]
