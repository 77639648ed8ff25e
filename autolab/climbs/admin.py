"""The Django admin. It reads every row, and changes a climb only through the same actions as the API."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from autolab.climbs.actions import accounts, lifecycle, submissions
from autolab.climbs.models import (
    Climb,
    Event,
    Job,
    Membership,
    Message,
    ModelCall,
    ModelPrice,
    Node,
    ProviderKey,
    Revision,
    Run,
    Step,
    Token,
    User,
)
from autolab.common.errors import Refused

Row = TypeVar("Row", bound=Model)

admin.site.site_header = admin.site.site_title = "AutoLab"
admin.site.register(User, UserAdmin)
admin.site.unregister(Group)


class RecordAdmin(admin.ModelAdmin[Row]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_act_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def act_on(self, request: HttpRequest, rows: Iterable[Row], action: Callable[[User, Row], object]) -> None:
        assert isinstance(request.user, User)
        for row in rows:
            try:
                action(request.user, row)
                self.message_user(request, f"{row}: done.")
            except Refused as error:
                self.message_user(request, f"{row}: {error}", messages.ERROR)


@admin.register(Climb)
class ClimbAdmin(RecordAdmin[Climb]):
    list_display = ["__str__", "status", "trouble", "metric", "direction", "created_at"]
    list_filter = ["status", "trouble"]
    search_fields = ["name", "slug", "owner__username", "objective"]
    actions = ["start", "stop"]
    exclude = ["notify_url"]

    @admin.action(description="Start selected climbs", permissions=["act"])
    def start(self, request: HttpRequest, climbs: QuerySet[Climb]) -> None:
        self.act_on(request, climbs, lifecycle.start)

    @admin.action(description="Stop selected climbs", permissions=["act"])
    def stop(self, request: HttpRequest, climbs: QuerySet[Climb]) -> None:
        self.act_on(request, climbs, lifecycle.stop)


@admin.register(Job)
class JobAdmin(RecordAdmin[Job]):
    list_display = ["__str__", "climb", "origin", "status", "score", "created_at"]
    list_filter = ["status", "origin", "climb"]
    search_fields = ["id", "name", "idea", "result"]
    actions = ["cancel"]

    @admin.action(description="Cancel selected jobs", permissions=["act"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self.act_on(request, jobs, submissions.cancel)


@admin.register(Token)
class TokenAdmin(RecordAdmin[Token]):
    list_display = ["name", "user", "kind", "created_at"]
    list_filter = ["kind"]
    search_fields = ["name", "user__username"]
    actions = ["revoke"]

    @admin.action(description="Revoke selected tokens", permissions=["act"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        self.act_on(request, tokens, lambda _, token: accounts.revoke(token))


def register_readable(model: type[Model], columns: list[str], filters: list[str], search: list[str]) -> None:
    admin.site.register(
        model, RecordAdmin, list_display=["__str__", *columns], list_filter=filters, search_fields=search
    )


register_readable(Run, ["climb", "job", "purpose", "status", "node", "score"], ["status", "ending"], ["id", "job__id"])
register_readable(Revision, ["climb", "job", "became_main_at"], ["climb"], ["commit"])
register_readable(Node, ["owner", "slots", "cpu", "seen_at"], ["owner"], ["name"])
register_readable(Membership, ["role"], ["role"], ["user__username", "climb__slug"])
register_readable(Step, ["climb", "job", "status", "attempt", "problem"], ["kind", "status"], ["job__id", "problem"])
register_readable(ModelCall, ["input_tokens", "output_tokens", "cost_usd"], ["model", "climb"], ["model"])
register_readable(Event, ["climb", "actor", "text", "created_at"], ["kind", "climb"], ["text"])
register_readable(Message, ["climb", "by", "author", "steers"], ["by", "climb"], ["text"])
register_readable(ModelPrice, ["input_usd", "output_usd"], [], ["model"])
admin.site.register(ProviderKey, RecordAdmin, exclude=["ciphertext"], list_filter=["provider"])
