"""A climb's settings, as the API takes and shows them. The keys follow the command line's flags."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from rest_framework import serializers

from autolab.climbs.core.api.base import Dollars, Finite, command_field
from autolab.climbs.models import Climb
from autolab.climbs.steps import webhooks
from autolab.climbs.tuning.ranges import Range
from autolab.common.errors import Refused
from autolab.common.files import is_safe_path
from autolab.scores.conditions import Condition
from autolab.scores.regexes import check_regex

MAX_DURATION_S = 90 * 24 * 3600
MOST_LEVELS_ABOVE = 5


def _texts(check: Callable[[str], object] = str) -> serializers.ListField:
    def validate(text: str) -> None:
        check(text)

    return serializers.ListField(
        child=serializers.CharField(max_length=500, validators=[validate]), required=False, max_length=100
    )


def _project_paths(flag: str, paths: list[str]) -> list[str]:
    for path in paths:
        if not is_safe_path(str(PurePosixPath(path))):
            raise Refused(f"{flag} {path} is not a path inside the project. Name it as the code opens it.")
    return [str(PurePosixPath(path)) for path in paths]


def _data_path(path: str) -> str:
    """Data may also lie beside the project, as `../data` does."""
    tidy = str(PurePosixPath(path))
    inner = re.sub(rf"^(\.\./){{1,{MOST_LEVELS_ABOVE}}}", "", tidy)
    if not is_safe_path(inner) or (inner != tidy and inner.partition("/")[0] in ("tree", "around")):
        raise Refused(f"--data {path} is not a relative path in or beside the project. Name it as the code opens it.")
    return tidy


def folders_field() -> serializers.ListField:
    return _texts(lambda path: _project_paths("--folder", [path]))


def commit_field(*, required: bool = True) -> serializers.RegexField:
    return serializers.RegexField(
        r"^[0-9a-f]{40,64}$", required=required, help_text="A commit of the team's repository."
    )


class Webhook(serializers.CharField):
    def to_representation(self, value: str) -> str:
        return webhooks.masked(value)


class SettingsSerializer(serializers.ModelSerializer[Climb]):
    objective = serializers.CharField(max_length=20_000)
    constraints = serializers.CharField(max_length=20_000, required=False, allow_blank=True)
    run = command_field("run_command")
    prep = command_field("prep_command")
    eval = command_field("eval_command")
    screen = command_field("screen_command")
    score = serializers.ChoiceField(Climb.Pick.values, source="pick", required=False)
    hardware = serializers.CharField(source="reference_class", required=False, max_length=200)
    require = _texts(Condition.parse)
    tune = _texts(Range.parse)
    exclude, data_paths, edit, protect, hide = _texts(), _texts(), _texts(), _texts(), _texts()
    cache, keep, hide_metric, also_minimize, also_maximize = _texts(), _texts(), _texts(), _texts(), _texts()
    folders = folders_field()
    final = command_field("final_command")
    min_gain = Finite(min_value=0, required=False)
    max_hours = Finite(min_value=0, max_value=100_000, required=False, allow_null=True)
    target = Finite(required=False, allow_null=True)
    max_cost_usd = Dollars(required=False, allow_null=True)
    stop_policy = serializers.CharField(max_length=2000, required=False, allow_blank=True)
    notify = Webhook(source="notify_url", max_length=2000, required=False, allow_blank=True)

    class Meta:
        model = Climb
        fields = [
            *("name", "objective", "constraints", "metric", "direction"),
            *("run", "prep", "gpus", "hardware", "timeout_s", "prep_timeout_s"),
            *("exclude", "data_paths", "cache", "edit", "protect", "hide"),
            *("eval", "score", "metric_regex", "require", "repeats", "min_gain"),
            *("autogen", "tune", "model", "small_model", "internet"),
            *("shell", "confine", "timed", "screen", "stop_early"),
            *("folders", "keep", "also_minimize", "also_maximize", "hide_metric", "final"),
            *("analysis_model", "reasoning_effort", "max_reply_tokens"),
            *("max_cost_usd", "max_experiments", "max_hours", "target", "stop_policy", "notify"),
        ]
        extra_kwargs = {
            "gpus": {"max_value": 1024},
            "timeout_s": {"min_value": 1, "max_value": MAX_DURATION_S},
            "prep_timeout_s": {"min_value": 1, "max_value": MAX_DURATION_S},
            "repeats": {"min_value": 1, "max_value": 50},
            "max_reply_tokens": {"min_value": 2000, "max_value": 10**6},
            "max_experiments": {"max_value": 10**6},
        }

    def get_fields(self) -> dict[str, Any]:
        """Rename `data_paths` to `data`, which cannot be declared because DRF's serializers use that attribute."""
        return {"data" if name == "data_paths" else name: field for name, field in super().get_fields().items()}

    def validate_data(self, paths: list[str]) -> list[str]:
        return list(map(_data_path, paths))

    def validate_cache(self, paths: list[str]) -> list[str]:
        if outside := next((path for path in paths if path.startswith("~")), None):
            raise Refused(f"--cache {outside} is not a path inside the project. Have the script keep its cache there.")
        return _project_paths("--cache", paths)

    def validate_run(self, command: str) -> str:
        if notebook := re.fullmatch(r"(?:python[\d.]* +)?(\S+\.ipynb)", command.strip()):
            raise Refused(f"A notebook is not a command. Use --run 'jupyter execute --inplace {notebook[1]}'.")
        return command

    def validate_metric_regex(self, regex: str) -> str:
        if regex:
            check_regex(regex)
        return regex

    def validate_tune(self, specs: list[str]) -> list[str]:
        """A later range for the same name replaces an earlier one."""
        return list({Range.parse(spec).key: spec for spec in specs}.values())


class NewClimbSerializer(SettingsSerializer):
    upload = serializers.CharField(required=False, help_text="An uploaded bundle's id. Omit it for no code.")
    upstream = commit_field(required=False)

    class Meta(SettingsSerializer.Meta):
        fields = [*(name for name in SettingsSerializer.Meta.fields if name != "hardware"), "upload", "upstream"]

    hardware = None  # type: ignore[assignment]
