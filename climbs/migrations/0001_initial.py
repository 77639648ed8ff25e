import django.contrib.auth.models
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import autolab.climbs.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="CachedAnswer",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("value", models.JSONField()),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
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
                    "kind",
                    models.CharField(
                        choices=[("experiment", "Experiment"), ("research", "Research")],
                        default="experiment",
                        max_length=16,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("baseline", "Baseline"),
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("tuner", "Tuner"),
                            ("combination", "Combination"),
                            ("merge", "Merge"),
                            ("revert", "Revert"),
                            ("research", "Research"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("coding", "Coding"),
                            ("ready", "Ready"),
                            ("running", "Running"),
                            ("analyzing", "Analyzing"),
                            ("confirming", "Confirming"),
                            ("researching", "Researching"),
                            ("merged", "Merged"),
                            ("discarded", "Discarded"),
                            ("inconclusive", "Inconclusive"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("rank", models.BigIntegerField(default=0, help_text="Lower goes first in the queue, and then older.")),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("name", models.CharField(blank=True, max_length=120)),
                ("idea", models.TextField(blank=True)),
                ("instructions", models.TextField(blank=True, help_text="What the coder is told besides the idea.")),
                ("references", models.JSONField(blank=True, default=list)),
                (
                    "locked",
                    models.JSONField(blank=True, default=list, help_text="The fields that the agent may not change."),
                ),
                ("run_command", models.TextField(blank=True, help_text="Empty: main's.")),
                ("prep_command", models.TextField(blank=True, help_text="Empty: main's.")),
                ("node", models.CharField(blank=True, help_text="A node's name or label.", max_length=100)),
                ("values", models.JSONField(blank=True, default=dict, help_text="What a tuner trial sets.")),
                (
                    "codings",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="How often it was sent back to be coded again."
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("loss", "loss"), ("near_miss", "near miss"), ("promising", "promising")],
                        help_text="What screening showed.",
                        max_length=16,
                    ),
                ),
                (
                    "review",
                    models.CharField(
                        blank=True,
                        choices=[("passed", "Passed"), ("vetoed", "Vetoed"), ("unreviewed", "Unreviewed")],
                        max_length=16,
                    ),
                ),
                ("holds_main", models.BooleanField(default=False, help_text="Whether it is the open confirmation.")),
                (
                    "tries",
                    models.PositiveSmallIntegerField(default=0, help_text="Failed confirmations that it was part of."),
                ),
                ("combinable", models.BooleanField(default=False)),
                ("score", models.FloatField(blank=True, null=True)),
                ("evidence", models.JSONField(blank=True, null=True)),
                ("result", models.TextField(blank=True)),
                ("explanation", models.TextField(blank=True, help_text="The model's part of the result.")),
                ("notes", models.TextField(blank=True, help_text="The model's technical notes, for planning.")),
            ],
            options={
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="ModelPrice",
            fields=[
                (
                    "model",
                    models.CharField(help_text="As provider:name.", max_length=200, primary_key=True, serialize=False),
                ),
                ("input_usd", models.DecimalField(decimal_places=6, max_digits=14)),
                ("output_usd", models.DecimalField(decimal_places=6, max_digits=14)),
                (
                    "cache_read_usd",
                    models.DecimalField(
                        blank=True, decimal_places=6, help_text="Unset: as for input.", max_digits=14, null=True
                    ),
                ),
                (
                    "cache_write_usd",
                    models.DecimalField(
                        blank=True, decimal_places=6, help_text="Unset: as for input.", max_digits=14, null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pace",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("free_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "throttles",
                    models.PositiveSmallIntegerField(default=0, help_text="How often in a row it has turned us away."),
                ),
                ("problem", models.TextField(blank=True, help_text="Why it is being left alone until then.")),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                (
                    "username",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9_.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "credit_usd",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="The most that their climbs may spend in all. Unset: no limit.",
                        max_digits=14,
                        null=True,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Approval",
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
                    "code",
                    models.CharField(
                        help_text="Made from a secret that only the command has.", max_length=14, unique=True
                    ),
                ),
                ("is_granted", models.BooleanField()),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Climb",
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
                ("slug", models.SlugField(max_length=60)),
                ("name", models.CharField(max_length=120)),
                ("objective", models.TextField()),
                ("constraints", models.TextField(blank=True)),
                ("metric", models.CharField(max_length=100)),
                (
                    "direction",
                    models.CharField(choices=[("minimize", "minimize"), ("maximize", "maximize")], max_length=8),
                ),
                ("pick", models.CharField(choices=[("last", "Last"), ("best", "Best")], default="last", max_length=4)),
                ("metric_regex", models.CharField(blank=True, max_length=500)),
                ("eval_command", models.TextField(blank=True)),
                ("require", models.JSONField(blank=True, default=list)),
                ("protect", models.JSONField(blank=True, default=list)),
                (
                    "gpus",
                    models.PositiveSmallIntegerField(
                        blank=True, help_text="Unset: one where the node has any.", null=True
                    ),
                ),
                ("exclude", models.JSONField(blank=True, default=list)),
                ("data", models.JSONField(blank=True, default=list)),
                ("edit", models.JSONField(blank=True, default=list)),
                ("hide", models.JSONField(blank=True, default=list)),
                ("timeout_s", models.PositiveIntegerField(blank=True, null=True)),
                ("prep_timeout_s", models.PositiveIntegerField(default=7200)),
                ("repeats", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("min_gain", models.FloatField(default=0)),
                ("autogen", models.BooleanField(default=True)),
                ("tune", models.JSONField(blank=True, default=list)),
                ("internet", models.BooleanField(default=True, help_text="Whether the agent has its web tools.")),
                ("max_experiments", models.PositiveIntegerField(blank=True, null=True)),
                ("max_hours", models.FloatField(blank=True, null=True)),
                ("target", models.FloatField(blank=True, null=True)),
                ("stop_policy", models.TextField(blank=True)),
                ("max_cost_usd", models.DecimalField(blank=True, decimal_places=6, max_digits=14, null=True)),
                ("model", models.CharField(blank=True, help_text="Empty: the server's.", max_length=200)),
                (
                    "small_model",
                    models.CharField(blank=True, help_text="For small steps. Empty: the same model.", max_length=200),
                ),
                ("notify_url", models.TextField(blank=True)),
                (
                    "notify_privately",
                    models.BooleanField(default=False, help_text="Whether a site admin set that address."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("setting_up", "Setting Up"),
                            ("active", "Active"),
                            ("stopped", "Stopped"),
                            ("completed", "Completed"),
                        ],
                        default="setting_up",
                        max_length=16,
                    ),
                ),
                (
                    "trouble",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("baseline", "Baseline"),
                            ("repeated_failures", "Failures"),
                            ("model", "Model"),
                            ("money", "Money"),
                            ("tuner", "Tuner"),
                            ("machines", "Machines"),
                            ("internal_error", "Internal Error"),
                        ],
                        max_length=20,
                    ),
                ),
                ("attention", models.TextField(blank=True, help_text="Why the climb needs a person, and the way out.")),
                ("completion", models.TextField(blank=True, help_text="Why the climb completed.")),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                (
                    "resumed_at",
                    models.DateTimeField(blank=True, help_text="Failures before this are forgiven.", null=True),
                ),
                ("stopped_at", models.DateTimeField(blank=True, null=True)),
                ("evaluation", models.CharField(max_length=12, verbose_name="evaluation version")),
                ("reference_class", models.CharField(blank=True, max_length=200)),
                (
                    "run_s",
                    models.FloatField(
                        blank=True, help_text="How long a run of main, or of a candidate, last took.", null=True
                    ),
                ),
                ("needs_replan", models.BooleanField(default=False)),
                (
                    "agent_tune",
                    models.JSONField(
                        blank=True, default=list, help_text="Ranges that the planner handed to the tuner."
                    ),
                ),
                ("agent_trials_left", models.PositiveIntegerField(default=0)),
                (
                    "alarms",
                    models.JSONField(
                        blank=True, default=dict, help_text="Since when each lasting symptom has been seen."
                    ),
                ),
                ("notify_problem", models.TextField(blank=True, help_text="Why the latest notice was not delivered.")),
                ("last_seed", models.PositiveIntegerField(default=0)),
                (
                    "tuned_out",
                    models.CharField(
                        blank=True, help_text="The structure for which the tuner has tried every value.", max_length=40
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="owned_climbs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "is_lasting",
                    models.BooleanField(
                        default=False, help_text="Whether it outlasts a `serve` that does not name it."
                    ),
                ),
                ("is_drained", models.BooleanField(default=False)),
                (
                    "served_s",
                    models.FloatField(default=0, help_text="The climb's share of the node so far, in slot seconds."),
                ),
                ("has_scored", models.BooleanField(default=False, help_text="Since its daemon started.")),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="Runs in a row that ended with no score."),
                ),
                ("set_aside_for", models.TextField(blank=True, help_text="Why it is given nothing but checks.")),
                ("checked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="attachments", to="climbs.climb"
                    ),
                ),
            ],
            options={
                "ordering": ["node__name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=32)),
                ("text", models.TextField(blank=True)),
                (
                    "is_unsent",
                    models.BooleanField(default=False, help_text="Whether it has yet to be posted to --notify."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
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
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="climbs.climb"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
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
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("note", models.CharField(blank=True, help_text="Who it is for.", max_length=100)),
                ("expires_at", models.DateTimeField()),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Research",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="research",
                        serialize=False,
                        to="climbs.job",
                    ),
                ),
                ("context", models.TextField(blank=True)),
                (
                    "depth",
                    models.CharField(
                        choices=[("quick", "Quick"), ("standard", "Standard"), ("deep", "Deep")], max_length=16
                    ),
                ),
                (
                    "by_agent",
                    models.BooleanField(default=False, help_text="Whether the agent started it of its own accord."),
                ),
                (
                    "report",
                    models.TextField(
                        blank=True, help_text="Markdown, in which [1] is the first of the job's references."
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "research",
            },
        ),
        migrations.AddField(
            model_name="job",
            name="author",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="climb",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="climbs.climb"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="merged_in",
            field=models.ForeignKey(
                blank=True,
                help_text="The job that took it to main.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="climbs.job",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="reverted_in",
            field=models.ForeignKey(
                blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="climbs.job"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="sources",
            field=models.ManyToManyField(
                blank=True, help_text="What it combines, retries or reverts.", related_name="sequels", to="climbs.job"
            ),
        ),
        migrations.CreateModel(
            name="Message",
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
                ("by", models.CharField(choices=[("person", "Person"), ("agent", "Agent")], max_length=8)),
                ("text", models.TextField()),
                (
                    "steers",
                    models.BooleanField(
                        default=False,
                        help_text="Whether the agent's steps read it as direction. Only ever set in the shared thread.",
                    ),
                ),
                (
                    "meaning",
                    models.TextField(
                        blank=True, help_text="What the chat took it to mean, if it leans on earlier messages."
                    ),
                ),
                ("draft", models.TextField(blank=True, help_text="As much of its reply as has been written.")),
                (
                    "is_new",
                    models.BooleanField(default=False, help_text="Whether background learning has yet to read it."),
                ),
                (
                    "is_muted",
                    models.BooleanField(
                        default=False, help_text="It holds a forgotten fact, so chat never reads it again."
                    ),
                ),
                (
                    "remainder",
                    models.TextField(blank=True, help_text="The sentences of a muted message that still steer."),
                ),
                (
                    "actions",
                    models.JSONField(blank=True, default=list, help_text="What the agent did before it replied."),
                ),
                (
                    "documents_used",
                    models.JSONField(blank=True, default=list, help_text="The documents of facts that the agent had."),
                ),
                (
                    "readings",
                    models.JSONField(
                        blank=True, default=list, help_text="What tools returned, until learning has read it."
                    ),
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
                        help_text="Its messages include those of private threads.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="climbs.climb",
                    ),
                ),
                (
                    "original",
                    models.ForeignKey(
                        blank=True,
                        help_text="What it is a copy of.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="copies",
                        to="climbs.message",
                    ),
                ),
                (
                    "reply_to",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reply",
                        to="climbs.message",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Node",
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
                ("name", models.CharField(max_length=100)),
                (
                    "identity",
                    models.CharField(help_text="Tells apart two machines that claim one name.", max_length=64),
                ),
                ("protocol", models.PositiveSmallIntegerField()),
                ("labels", models.JSONField(blank=True, default=list)),
                ("slots", models.PositiveSmallIntegerField()),
                ("cpu", models.CharField(max_length=150)),
                (
                    "gpus",
                    models.JSONField(
                        blank=True, default=dict, help_text="Each GPU's model, by the name that CUDA knows it by."
                    ),
                ),
                (
                    "taken_gpus",
                    models.JSONField(blank=True, default=list, help_text="Those that someone else is using."),
                ),
                ("problem", models.TextField(blank=True, help_text="Why it takes no runs, in its own words.")),
                (
                    "lasts_s",
                    models.FloatField(
                        blank=True, help_text="How long it had when it registered. Unset: no end.", null=True
                    ),
                ),
                ("ends_at", models.DateTimeField(blank=True, help_text="When its allocation does.", null=True)),
                ("seen_at", models.DateTimeField(blank=True, help_text="Unset once it has said goodbye.", null=True)),
                (
                    "climbs",
                    models.ManyToManyField(related_name="nodes", through="climbs.Attachment", to="climbs.climb"),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="nodes", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Machine",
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
                    "seat",
                    models.PositiveSmallIntegerField(
                        help_text="It names the node, so a later machine can reuse its folder."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("launching", "Launching"),
                            ("pending", "Pending"),
                            ("starting", "Starting"),
                            ("serving", "Serving"),
                            ("releasing", "Releasing"),
                            ("gone", "Gone"),
                        ],
                        db_index=True,
                        default="launching",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="Why it is pending, or why it was given back.")),
                ("joined_at", models.DateTimeField(blank=True, null=True)),
                ("price_usd", models.DecimalField(decimal_places=6, help_text="For an hour.", max_digits=14)),
                (
                    "free_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="It is known to have cost nothing before this."
                    ),
                ),
                (
                    "alive_at",
                    models.DateTimeField(blank=True, help_text="When it was last known to be running.", null=True),
                ),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("paid_s", models.FloatField(default=0)),
                ("cost_usd", models.DecimalField(decimal_places=6, default=0, max_digits=14)),
                (
                    "node",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="machines",
                        to="climbs.node",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "seat"],
            },
        ),
        migrations.CreateModel(
            name="JoinToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField(help_text="Unless it has been used by then.")),
                (
                    "climb",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="climbs.climb"),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "machine",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="join_token",
                        to="climbs.machine",
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="join_tokens",
                        to="climbs.node",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="attachment",
            name="node",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="attachments", to="climbs.node"
            ),
        ),
        migrations.CreateModel(
            name="Pool",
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
                ("name", models.SlugField(max_length=40)),
                ("provider", models.CharField(choices=[("slurm", "Slurm"), ("skypilot", "SkyPilot")], max_length=16)),
                ("max_machines", models.PositiveSmallIntegerField()),
                (
                    "price_usd",
                    models.DecimalField(decimal_places=6, help_text="For one machine for an hour.", max_digits=14),
                ),
                ("idle_s", models.PositiveIntegerField(help_text="How long a machine may have nothing to run.")),
                ("labels", models.JSONField(blank=True, default=list)),
                (
                    "launcher",
                    models.CharField(help_text="Tells apart two launchers that claim one name.", max_length=64),
                ),
                ("is_open", models.BooleanField(default=True, help_text="Whether it may start machines.")),
                ("offered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField(blank=True, null=True)),
                (
                    "needed_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When work that it could take last waited."
                    ),
                ),
                ("problem", models.TextField(blank=True, help_text="Why its launcher cannot list or end machines.")),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="Machines in a row that came to nothing."),
                ),
                ("failure", models.TextField(blank=True, help_text="Why the latest did.")),
                ("retry_at", models.DateTimeField(blank=True, null=True)),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pools", to="climbs.climb"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pools", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["name", "created_at"],
            },
        ),
        migrations.AddField(
            model_name="machine",
            name="pool",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="machines", to="climbs.pool"
            ),
        ),
        migrations.CreateModel(
            name="ProviderKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("provider", models.CharField(max_length=20)),
                ("ciphertext", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "climb",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="provider_keys",
                        to="climbs.climb",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="provider_keys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["provider"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("commit", models.CharField(db_index=True, max_length=40)),
                ("tree", models.CharField(db_index=True, max_length=40)),
                ("run_command", models.TextField(blank=True)),
                ("prep_command", models.TextField(blank=True)),
                (
                    "structure",
                    models.CharField(help_text="Shared by revisions that differ only in tuned values.", max_length=40),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("became_main_at", models.DateTimeField(blank=True, null=True)),
                (
                    "base",
                    models.ForeignKey(
                        blank=True,
                        help_text="The main that it changes.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="climbs.revision",
                    ),
                ),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="revisions", to="climbs.climb"
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(
                        blank=True,
                        help_text="The experiment that its workspace was on, whose changes it includes.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="climbs.revision",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="climbs.job",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="revision",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="climbs.revision",
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="baseline",
            field=models.ForeignKey(
                blank=True,
                help_text="Unset until it has a score.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="climbs.revision",
            ),
        ),
        migrations.AddField(
            model_name="climb",
            name="head",
            field=models.ForeignKey(
                help_text="Read it as `main`.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="climbs.revision",
                verbose_name="main",
            ),
        ),
        migrations.CreateModel(
            name="Run",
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
                    "purpose",
                    models.CharField(
                        choices=[
                            ("screen", "screen"),
                            ("confirm", "confirm"),
                            ("repeat", "repeat"),
                            ("check", "check"),
                        ],
                        max_length=8,
                    ),
                ),
                ("seed", models.PositiveIntegerField()),
                ("evaluation", models.CharField(max_length=12, verbose_name="evaluation version")),
                ("priority", models.SmallIntegerField(help_text="Lower goes first.")),
                ("wanted_node", models.CharField(blank=True, max_length=100)),
                ("wanted_class", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("ready", "Ready"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="ready",
                        max_length=16,
                    ),
                ),
                (
                    "attempt",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts claims. A node's writes must name the latest."
                    ),
                ),
                (
                    "faults",
                    models.PositiveSmallIntegerField(default=0, help_text="How often a machine failed to execute it."),
                ),
                (
                    "outlasted_s",
                    models.FloatField(default=0, help_text="The longest that it ran before a node was taken from it."),
                ),
                (
                    "failed_on",
                    models.JSONField(blank=True, default=list, help_text="Nodes whose failure at it was not believed."),
                ),
                ("reserved_at", models.DateTimeField(blank=True, null=True)),
                ("hardware_class", models.CharField(blank=True, max_length=200)),
                ("claimed_at", models.DateTimeField(blank=True, null=True)),
                ("lease_expires_at", models.DateTimeField(blank=True, null=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, help_text="By the server's clock.", null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("scored", "scored"),
                            ("crashed", "crashed"),
                            ("timed_out", "timed out"),
                            ("no_metric", "no metric"),
                            ("not_finite", "not finite"),
                            ("prep_failed", "prep failed"),
                            ("eval_failed", "eval failed"),
                            ("interrupted", "interrupted"),
                            ("machine_fault", "machine fault"),
                        ],
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField(blank=True, help_text="What went wrong, in the node's words.")),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                ("interpreter", models.TextField(blank=True)),
                ("peak_memory_mb", models.FloatField(blank=True, null=True)),
                ("peak_gpu_memory_mb", models.FloatField(blank=True, help_text="Of all its GPUs together.", null=True)),
                ("gpu_utilization", models.FloatField(blank=True, help_text="The mean, in percent.", null=True)),
                ("score", models.FloatField(blank=True, null=True)),
                ("score_line", models.TextField(blank=True)),
                ("resolution", models.FloatField(default=0)),
                ("metrics", models.JSONField(blank=True, default=dict)),
                ("series", models.JSONField(blank=True, default=dict)),
                ("limited", models.JSONField(blank=True, default=dict)),
                ("unmet", models.JSONField(blank=True, default=list)),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="climbs.climb"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        help_text="Unset for a repeat of main.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="climbs.job",
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="runs",
                        to="climbs.node",
                    ),
                ),
                (
                    "reserved_by",
                    models.ForeignKey(
                        blank=True,
                        help_text="The node that is freeing GPUs for it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="climbs.node",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="climbs.revision"
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "seed"],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="screen",
            field=models.ForeignKey(
                blank=True,
                help_text="The first run of its latest code.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="climbs.run",
            ),
        ),
        migrations.CreateModel(
            name="Artifact",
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
                ("attempt", models.PositiveIntegerField(help_text="Its run's.")),
                ("path", models.CharField(max_length=500)),
                ("size_bytes", models.PositiveBigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="artifacts", to="climbs.run"
                    ),
                ),
            ],
            options={
                "ordering": ["path"],
            },
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("ciphertext", models.TextField()),
                ("set_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="secrets", to="climbs.climb"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="The same for all of its addresses.", max_length=500)),
                (
                    "alias",
                    models.CharField(
                        blank=True, help_text="The key of a preprint's published version.", max_length=500
                    ),
                ),
                ("url", models.TextField()),
                ("titles", models.JSONField(default=list, help_text="Its title, and then any others that it goes by.")),
                ("abstract", models.TextField(blank=True)),
                (
                    "passages",
                    models.JSONField(
                        blank=True, default=list, help_text="Its text as it was read, as [spot, text] pairs."
                    ),
                ),
                (
                    "is_confirmed",
                    models.BooleanField(
                        default=False, help_text="Whether the title is from the source or its registry."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="found_sources", to="climbs.climb"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("advance", "Advance"),
                            ("tune", "Tune"),
                            ("plan", "Plan"),
                            ("code", "Code"),
                            ("analyze", "Analyze"),
                            ("stop_check", "Stop Check"),
                            ("summarize", "Summarize"),
                            ("chat", "Chat"),
                            ("learn", "Learn"),
                            ("split", "Split"),
                            ("research", "Research"),
                            ("report", "Report"),
                            ("notify", "Notify"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                (
                    "attempt",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts claims. A worker's writes must name the latest."
                    ),
                ),
                ("crashes", models.PositiveSmallIntegerField(default=0)),
                (
                    "workers_lost",
                    models.PositiveSmallIntegerField(default=0, help_text="How many died while they held it."),
                ),
                ("again", models.BooleanField(default=False, help_text="It was asked for again while it ran.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, help_text="Of its latest attempt.", null=True)),
                ("lease_expires_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("problem", models.TextField(blank=True, help_text="Why it waits or failed.")),
                ("transcript", models.JSONField(blank=True, default=list)),
                (
                    "state",
                    models.JSONField(blank=True, default=dict, help_text="What its handler needs in order to resume."),
                ),
                (
                    "climb",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="climbs.climb",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="climbs.job",
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        blank=True,
                        help_text="What a chat step answers.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="climbs.message",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("attempt", models.PositiveIntegerField(help_text="Its step's.")),
                ("model", models.CharField(max_length=200)),
                ("is_settled", models.BooleanField(default=False)),
                ("input_tokens", models.PositiveIntegerField(default=0, help_text="The whole prompt, cached or not.")),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("cache_read_tokens", models.PositiveIntegerField(default=0)),
                ("cache_write_tokens", models.PositiveIntegerField(default=0)),
                (
                    "cost_usd",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="Unset where the price is unknown.",
                        max_digits=14,
                        null=True,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "climb",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="model_calls",
                        to="climbs.climb",
                    ),
                ),
                (
                    "payer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_calls",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="model_calls",
                        to="climbs.step",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Thread",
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
                ("title", models.CharField(blank=True, max_length=120)),
                ("uses_memory", models.BooleanField(default=True)),
                (
                    "active_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When its latest message was written."
                    ),
                ),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="threads", to="climbs.climb"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="Unset: the shared thread.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="threads",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="branches",
                        to="climbs.thread",
                    ),
                ),
            ],
            options={
                "ordering": ["-active_at"],
            },
        ),
        migrations.AddField(
            model_name="message",
            name="thread",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="messages", to="climbs.thread"
            ),
        ),
        migrations.CreateModel(
            name="Token",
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
                    "kind",
                    models.CharField(
                        choices=[("personal", "Personal"), ("node", "Node"), ("sign_in", "Sign In")],
                        default="personal",
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "node",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="token",
                        to="climbs.node",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", models.TextField()),
                ("activity", models.TextField(blank=True, help_text="What its researcher last did.")),
                ("searches", models.PositiveIntegerField(default=0)),
                (
                    "opened",
                    models.JSONField(blank=True, default=list, help_text="The addresses that its researcher read."),
                ),
                (
                    "findings",
                    models.JSONField(blank=True, default=list, help_text="Each is a claim and its checked reference."),
                ),
                (
                    "gaps",
                    models.TextField(
                        blank=True, help_text="What could not be found out, or why the researcher failed."
                    ),
                ),
                ("web_problem", models.TextField(blank=True, help_text="Why its latest failed search or read failed.")),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "step",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="topic", to="climbs.step"
                    ),
                ),
                (
                    "research",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="topics", to="climbs.research"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("researcher", "Researcher"),
                            ("admin", "Admin"),
                            ("owner", "Owner"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "climb",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="climbs.climb"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("climb", "user"), name="one_role_per_member"),
                    models.UniqueConstraint(
                        condition=models.Q(("role", "owner")), fields=("climb",), name="one_owner_per_climb"
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="node",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="one_node_name_per_owner"),
        ),
        migrations.AddConstraint(
            model_name="attachment",
            constraint=models.UniqueConstraint(fields=("node", "climb"), name="a_node_is_attached_once"),
        ),
        migrations.AddConstraint(
            model_name="pool",
            constraint=models.UniqueConstraint(fields=("climb", "owner", "name"), name="one_pool_name_per_owner"),
        ),
        migrations.AddConstraint(
            model_name="providerkey",
            constraint=models.UniqueConstraint(fields=("user", "provider"), name="one_key_per_user_and_provider"),
        ),
        migrations.AddConstraint(
            model_name="providerkey",
            constraint=models.UniqueConstraint(fields=("climb", "provider"), name="one_key_per_climb_and_provider"),
        ),
        migrations.AddConstraint(
            model_name="providerkey",
            constraint=models.CheckConstraint(
                condition=models.Q(("user", None), ("climb", None), _connector="XOR"), name="a_key_has_one_holder"
            ),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(
                condition=models.Q(("became_main_at__isnull", False)), fields=["climb", "became_main_at"], name="mains"
            ),
        ),
        migrations.AddConstraint(
            model_name="climb",
            constraint=models.UniqueConstraint(fields=("owner", "slug"), name="one_slug_per_owner"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "priority", "created_at"], name="climbs_run_status_3e7845_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["climb", "status"], name="climbs_run_climb_i_eceaed_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["climb", "purpose", "ended_at"], name="climbs_run_climb_i_1ab271_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["node", "status"], name="climbs_run_node_id_820081_idx"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("score__isnull", False), ("status", "succeeded")),
                    models.Q(models.Q(("status", "succeeded"), _negated=True), ("score", None)),
                    _connector="OR",
                ),
                name="only_succeeded_runs_have_a_score",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("climb", "seed"), name="every_run_has_a_fresh_seed"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["climb", "status", "kind", "origin"], name="climbs_job_climb_i_7fbfdc_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["climb", "created_at", "id"], name="climbs_job_climb_i_812569_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["climb", "status", "created_at", "id"], name="climbs_job_climb_i_cebcc1_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["climb", "ended_at", "created_at", "id", "status", "kind", "origin"],
                name="climbs_job_climb_i_4332bf_idx",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("combinable", True)),
                fields=["climb", "created_at", "id"],
                name="jobs_that_are_combinable",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("merged_in__isnull", False)),
                fields=["climb", "created_at", "id"],
                name="jobs_that_are_merged_in",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("reverted_in__isnull", False)),
                fields=["climb", "created_at", "id"],
                name="jobs_that_are_reverted",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("holds_main", True)), fields=("climb",), name="one_open_confirmation_per_climb"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None), ("origin", "baseline")),
                fields=("climb",),
                name="one_open_baseline_per_climb",
            ),
        ),
        migrations.AddConstraint(
            model_name="artifact",
            constraint=models.UniqueConstraint(fields=("run", "path"), name="one_artifact_at_a_path"),
        ),
        migrations.AddConstraint(
            model_name="secret",
            constraint=models.UniqueConstraint(fields=("climb", "name"), name="one_secret_of_a_name_per_climb"),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("climb", "key"), name="one_source_per_key"),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(fields=["status", "due_at"], name="climbs_step_status_343382_idx"),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(fields=["climb", "status"], name="climbs_step_climb_i_dc7cfe_idx"),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(fields=["climb", "kind"], name="climbs_step_climb_i_be5a49_idx"),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(
                condition=models.Q(("job", None), ("message", None), ("status__in", ["waiting", "running"])),
                fields=("climb", "kind"),
                name="one_open_step_of_a_kind_per_climb",
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("status__in", ["waiting", "running"]), models.Q(("kind", "research"), _negated=True)
                ),
                fields=("job", "kind"),
                name="one_open_step_of_a_kind_per_job",
            ),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["climb", "cost_usd"], name="climbs_mode_climb_i_bd37e5_idx"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["payer", "cost_usd"], name="climbs_mode_payer_i_169ae9_idx"),
        ),
        migrations.AddConstraint(
            model_name="thread",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("climb",), name="one_shared_thread"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["climb", "created_at"], name="climbs_mess_climb_i_5de03b_idx"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["thread", "created_at"], name="climbs_mess_thread__7eaa9d_idx"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(condition=models.Q(("is_new", True)), fields=["thread"], name="new_messages"),
        ),
        migrations.AddConstraint(
            model_name="token",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("kind", "node"), ("node__isnull", False)),
                    models.Q(models.Q(("kind", "node"), _negated=True), ("node", None)),
                    _connector="OR",
                ),
                name="node_tokens_name_their_node",
            ),
        ),
    ]
