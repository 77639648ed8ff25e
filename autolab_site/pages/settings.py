"""A climb's settings, members and secrets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse

from autolab.climbs.billing.queries import breakdown
from autolab.climbs.core import access
from autolab.climbs.core.api.base import validated
from autolab.climbs.fleet.actions import secrets
from autolab.climbs.models import Membership, Role
from autolab.climbs.settings.actions import climbs, members
from autolab.climbs.settings.api.members import MemberSerializer
from autolab.climbs.settings.api.serializers import SettingsSerializer
from autolab.climbs.settings.queries.advice import advice_on_change, advice_on_settings
from autolab.common.errors import Refused
from autolab.common.objective import objective_warnings
from autolab.site.pages import fields, forms, wording
from autolab.site.pages.account import KeyForms
from autolab.site.pages.base import ClimbPage


@dataclass(frozen=True)
class Group:
    title: str
    fields: Sequence[forms.Field]
    note: str = ""
    is_folded: bool = False


class SettingsPage(ClimbPage):
    section, tab = "settings", ""
    tabs = {"": "General", "evaluation/": "Evaluation", "ideas/": "Ideas", "limits/": "Limits"}
    tabs |= {"members/": "Members", "secrets/": "Secrets", "audit/": "Audit log"}


class SettingsForm(SettingsPage):
    template = "settings/form.html"
    groups: Sequence[Group] = ()

    def context(self) -> dict[str, Any]:
        values = SettingsSerializer(self.climb).data
        refused = self.request.POST if self.request.POST.get("do") == "save" else None
        return {"groups": [(group, forms.filled(group.fields, values, refused)) for group in self.groups]}

    def do_save(self) -> None:
        access.require_role(self.user, self.climb, Role.ADMIN)
        changes = forms.changes((field for group in self.groups for field in group.fields), self.request.POST)
        changes = validated(SettingsSerializer, changes, partial=True)
        climb = climbs.change_settings(self.user, self.climb, changes)
        is_new_evaluation = climb.evaluation != self.climb.evaluation and climb.started_at
        self.say(
            "Saved. Earlier scores no longer compare, so main is measured again." if is_new_evaluation else "Saved."
        )
        advice = [*advice_on_change(self.climb, changes), *advice_on_settings(climb)]
        self.warn(*map(wording.with_labels, [*advice, *objective_warnings(SettingsSerializer(climb).data)]))


class General(SettingsForm):
    template = "settings/general.html"
    groups = [
        Group("Goal", [fields.NAME, fields.OBJECTIVE, fields.CONSTRAINTS]),
        Group("Running", [fields.RUN, fields.PREP, *fields.RUNNING, fields.CONFINE]),
        Group("Files", fields.FILES, "One pattern on each line, as in .gitignore."),
    ]

    def do_delete(self) -> str:
        access.require_role(self.user, self.climb, Role.OWNER)
        if self.field("project").strip() != str(self.climb):
            raise Refused(f"To delete the climb, type its full name: {self.climb}")
        climbs.delete(self.user, self.climb)
        self.say(f"Deleted {self.climb}.")
        return "/"


class Evaluation(SettingsForm):
    tab = "evaluation/"
    groups = [
        Group(
            "Evaluation version",
            [fields.METRIC, fields.DIRECTION, *fields.SCORING, fields.HARDWARE],
            "These define the score. After a change, earlier scores no longer compare and main is measured again.",
        ),
        Group("Verdicts", fields.VERDICTS),
        Group("Spending less on losers", fields.SAVING),
        Group("Other metrics and the final test", fields.RESULT),
    ]


class Ideas(SettingsForm):
    tab = "ideas/"
    groups = [
        Group("Where experiments come from", [fields.AUTOGEN, *fields.MODELS, fields.TUNE]),
        Group("The agent's commands", [fields.SHELL, fields.TIMED]),
    ]


class Limits(SettingsForm):
    template, tab = "settings/limits.html", "limits/"
    groups = [Group("Limits", fields.LIMITS), Group("Advanced", [fields.INTERNET, *fields.ENDING], is_folded=True)]

    def spending(self) -> list[dict[str, Any]]:
        return breakdown(self.climb)


class Members(SettingsPage):
    template, tab = "settings/members.html", "members/"
    roles = [Role.VIEWER, Role.RESEARCHER, Role.ADMIN]

    def members(self) -> QuerySet[Membership]:
        return self.climb.memberships.select_related("user")

    def warnings(self) -> list[str]:
        return members.warnings_for_adding(self.climb)

    def _chosen(self) -> tuple[str, Role]:
        access.require_role(self.user, self.climb, Role.ADMIN)
        return self.field("username").strip(), Role(validated(MemberSerializer, self.typed("role"))["role"])

    def do_add_member(self) -> None:
        self._say_role(members.add(self.user, self.climb, *self._chosen()))

    def do_set_role(self) -> HttpResponse | None:
        username, role = self._chosen()
        if (loss := members.demotion(self.climb, username, role)) and "confirmed" not in self.request.POST:
            return self.show(demotion={"loss": loss, "username": username, "role": role.value})
        self._say_role(members.set_role(self.user, self.climb, username, role))
        return None

    def _say_role(self, member: Membership) -> None:
        self.say(f"{member.user} is now {'an' if member.role == Role.ADMIN else 'a'} {member.role}.")

    def do_remove(self) -> str | None:
        members.remove(self.user, self.climb, username := self.field("username"))
        return "/" if username == self.user.username else None


class Secrets(KeyForms, SettingsPage):
    template, tab = "settings/secrets.html", "secrets/"

    def do_set_secret(self) -> None:
        secret = secrets.put(self.user, self.climb, self.field("name").strip(), self.field("value"))
        self.say(f"Runs get {secret} from now on.")

    def do_remove_secret(self) -> None:
        secrets.remove(self.user, self.climb, self.field("name"))
