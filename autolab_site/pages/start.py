"""The form that makes a climb."""

from dataclasses import replace
from typing import Any

from rest_framework.exceptions import ValidationError

from autolab.climbs.core.api.base import validated
from autolab.climbs.engine.actions import lifecycle
from autolab.climbs.settings import archives
from autolab.climbs.settings.actions import climbs
from autolab.climbs.settings.api.serializers import NewClimbSerializer, SettingsSerializer
from autolab.climbs.settings.queries.advice import advice_on_seeds, advice_on_settings
from autolab.common.objective import SEVERAL_GOALS, conditions_in, has_several_goals, objective_warnings, read_objective
from autolab.site.pages import fields, forms, wording
from autolab.site.pages.base import Page

_FROM_THE_OBJECTIVE = "As the objective says"
_GROUPS = {
    "goal": [
        fields.NAME,
        fields.OBJECTIVE,
        replace(fields.METRIC, example=_FROM_THE_OBJECTIVE),
        replace(fields.DIRECTION, choices=[("", _FROM_THE_OBJECTIVE), *fields.DIRECTION.choices]),
    ],
    "commands": [replace(fields.RUN, hint=f"{fields.RUN.hint} If empty, the agent works it out."), fields.PREP],
    "limits": fields.LIMITS[:2],
    "scoring": [*fields.SCORING, *fields.VERDICTS],
    "running": [*fields.RUNNING[:2], *fields.FILES],
    "ideas": [fields.INTERNET, fields.SHELL, fields.AUTOGEN, fields.MODELS[0], fields.TUNE],
}
_DEFAULTS = {"score": "last", "internet": True, "shell": True, "autogen": True}
MOST_LEFT_OUT = 8


class Start(Page):
    template = "climbs/start.html"
    max_body_bytes = archives.MAX_ARCHIVE_BYTES

    def context(self) -> dict[str, Any]:
        return {name: forms.filled(group, _DEFAULTS, self.request.POST) for name, group in _GROUPS.items()}

    def do_create(self) -> str:
        given = forms.changes((field for group in _GROUPS.values() for field in group), self.request.POST)
        settings, upload, notes = validated(NewClimbSerializer, _with_goal(given)), "", []
        if archive := self.request.FILES.get("archive"):
            kept_on_nodes = [*settings.get("data", ()), *settings.get("cache", ())]
            upload, selection = archives.upload(self.user, archive, settings.get("exclude", ()), kept_on_nodes)
            left_out = [f"Left out {path}: {why}." for path, why in selection.left_out.items()]
            notes = [*left_out, *selection.warnings][:MOST_LEFT_OUT]
        climb = climbs.create(self.user, settings, upload)
        if "start" in self.request.POST:
            lifecycle.start(self.user, climb)
        doubts = objective_warnings(SettingsSerializer(climb).data)
        self.warn(*map(wording.with_labels, [*notes, *advice_on_settings(climb), *doubts]), *advice_on_seeds(climb))
        return climb.get_absolute_url()


def _with_goal(given: dict[str, Any]) -> dict[str, Any]:
    """Read the metric and direction from the objective. If either is unclear, ask for it instead of guessing."""
    if missing := {name: f"The {name} is missing." for name in ("name", "objective") if name not in given}:
        raise ValidationError(missing)
    objective = given["objective"][:20_000]
    metric, direction = read_objective(objective, given.get("metric"))
    if not metric and has_several_goals(objective):
        limits = "and set limits on the rest as conditions, as in latency_ms<=50"
        raise ValidationError({"metric": f"{SEVERAL_GOALS} Name the metric to climb, {limits}."})
    if not metric:
        raise ValidationError({"metric": "Say under which name your script prints the score."})
    if not (way := given.get("direction") or direction):
        raise ValidationError({"direction": f"Say whether a lower or a higher {metric} is better."})
    return {"require": conditions_in(objective), **given, "metric": metric, "direction": way}
