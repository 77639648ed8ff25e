"""What the pages of facts share."""

from collections.abc import Iterable
from functools import cached_property

from django.http import HttpResponse, JsonResponse
from django.utils.http import content_disposition_header

from autolab.memory.facts import exchange, queries
from autolab.memory.facts.models import Category, Fact, Switches
from autolab.site.pages.base import Page


class FactsPage(Page):
    section = "memory"
    tab = ""
    categories = Category.choices

    def refresh_s(self, part: str) -> float:
        """Do not poll after a rejected form, since a refresh would erase what was typed."""
        return 0 if self.request.method == "POST" else 5

    @cached_property
    def switches(self) -> Switches:
        return queries.switches_of(self.user)


def download(facts: Iterable[Fact], name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(as_attachment=True, filename=f"{name}-facts.json")}
    return JsonResponse(exchange.export(facts), json_dumps_params={"indent": 2, "ensure_ascii": False}, headers=headers)
