"""Read-only admin pages, which change rows only through admin actions."""

import copy
import re
from collections.abc import Callable, Mapping
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, DELETION, LogEntry
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from autolab.climbs.core.access import climbs_of, require_site_admin
from autolab.climbs.models import Climb, User
from autolab.common.errors import Refused

Act = Callable[[User, Any], object]
SECRET_FIELDS = {"password", "digest", "ciphertext", "notify_url", "identity", "launcher"}
_CLIMB_NAME = re.compile(r"([\w.-]+)/([\w-]+)/?")


class RecordAdmin(admin.ModelAdmin[Any]):
    shown = Q()
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(self.shown)

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Forbid URL filters on hidden fields. `?digest__startswith=a` would leak a value one character at a time."""
        return lookup.split("__")[0] not in (self.exclude or ()) and super().lookup_allowed(lookup, value, request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """`owner/slug` also finds that climb's rows."""
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        named, path = _CLIMB_NAME.fullmatch(search_term.strip()), self._path_to_climb()
        if named and path:
            climbs = Climb.objects.filter(owner__username__iexact=named[1], slug__iexact=named[2])
            found |= queryset.filter(**{f"{path}__in": climbs})
        return found, may_repeat

    def _path_to_climb(self) -> str:
        paths = [*(field.name for field in self.opts.concrete_fields), *map(str, self.list_filter)]
        return "pk" if self.model is Climb else next((path for path in paths if path.split("__")[-1] == "climb"), "")

    def render_change_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Offer "View on site" only where it opens. The dashboard shows a climb to its members alone."""
        response, row = super().render_change_form(request, *args, **kwargs), kwargs["obj"]
        assert isinstance(response, TemplateResponse)
        assert isinstance(request.user, User)
        assert response.context_data
        climb_id = row.pk if isinstance(row, Climb) else getattr(row, "climb_id", None)
        if not climbs_of(request.user).filter(pk=climb_id).exists():
            response.context_data["has_absolute_url"] = False
        return response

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
    each admin action's label to a function, which is called with the site admin and each selected row. If it returns
    a string, the site admin is told that.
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
            name, before = str(row), copy.copy(row)  # Deleting a row takes away its id.
            try:
                require_site_admin(request.user)
                outcome = act(request.user, row)
            except Refused as error:
                page.message_user(request, f"{name}: {error}", messages.ERROR)
                continue
            told = outcome if isinstance(outcome, str) else "Done."
            page.message_user(request, f"{name}: {told}")
            is_kept = rows.model._base_manager.filter(pk=before.pk).exists()
            LogEntry.objects.log_actions(request.user.pk, [before], CHANGE if is_kept else DELETION, f"{label}: {told}")

    action.__name__ = label.lower().replace(" ", "_")
    return action
