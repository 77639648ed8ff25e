"""Read-only admin pages, which change rows only through admin actions."""

from collections.abc import Callable, Mapping
from typing import Any

from django.contrib import admin, messages
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from autolab.climbs.core.access import require_site_admin
from autolab.climbs.models import User
from autolab.common.errors import Refused

Act = Callable[[User, Any], object]
SECRET_FIELDS = {"password", "digest", "ciphertext", "notify_url", "identity", "launcher"}


class RecordAdmin(admin.ModelAdmin[Any]):
    shown = Q()
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(self.shown)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Forbid URL filters on hidden fields. `?digest__startswith=a` would leak a value one character at a time."""
        return lookup.split("__")[0] not in (self.exclude or ()) and super().lookup_allowed(lookup, value, request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def register(
    model: type[Model],
    columns: str,
    filters: str,
    search: str,
    *,
    hidden: str = "",
    shown: Q | None = None,
    acts: Mapping[str, Act] | None = None,
) -> None:
    """Register a read-only admin page for a model.

    `columns`, `filters`, `search` and `hidden` are space-separated field names. `shown` filters the rows. `acts` maps
    each admin action's label to a function, which is called with the site admin and each selected row.
    """
    fields = {field.name: field for field in model._meta.concrete_fields}
    related = [name for name in fields if fields[name].is_relation and name in (*columns.split(), "climb", "user")]
    admin.site.register(
        model,
        RecordAdmin,
        list_display=["__str__", *columns.split()],
        list_select_related=[f"{name}__owner" if name == "climb" else name for name in related],
        list_filter=filters.split(),
        search_fields=search.split(),
        exclude=[*hidden.split(), *SECRET_FIELDS & set(fields)],
        shown=shown or Q(),
        actions=[_action(label, act) for label, act in (acts or {}).items()],
    )


def _action(label: str, act: Act) -> Callable[..., None]:
    @admin.action(description=label)
    def action(page: RecordAdmin, request: HttpRequest, rows: QuerySet[Any]) -> None:
        assert isinstance(request.user, User)
        for row in rows:
            name = str(row)
            try:
                require_site_admin(request.user)
                act(request.user, row)
                page.message_user(request, f"{name}: done.")
            except Refused as error:
                page.message_user(request, f"{name}: {error}", messages.ERROR)

    action.__name__ = label.lower().replace(" ", "_")
    return action
