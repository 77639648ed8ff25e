"""The audit log of a climb, and for a site admin the whole server's."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from autolab.climbs.core import access
from autolab.climbs.models import Event
from autolab.climbs.settings.queries import audit
from autolab.site.pages.base import Page
from autolab.site.pages.settings import SettingsPage

PER_PAGE = 50


def _context(request: HttpRequest, events: QuerySet[Event]) -> dict[str, Any]:
    shown = Paginator(events, PER_PAGE).get_page(request.GET.get("page"))
    return {"shown": shown, "topics": list(audit.ACTIONS), "words": audit.WORDS}


class ClimbAudit(SettingsPage):
    template, tab = "settings/audit.html", "audit/"

    def context(self) -> dict[str, Any]:
        return _context(self.request, audit.of_climb(self.climb, self.request.GET.get("topic", "")))


class ServerAudit(Page):
    template, section = "account/audit.html", "audit"

    def admit(self) -> None:
        super().admit()
        access.require_site_admin(self.user)

    def context(self) -> dict[str, Any]:
        return _context(self.request, audit.of_server(self.user, self.request.GET.get("topic", "")))
