"""The web pages. They only read."""

from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from autolab.climbs import access
from autolab.climbs.actions import accounts
from autolab.climbs.models import User
from autolab.climbs.queries.status import status_of
from autolab.site.pages.base import ClimbPage

JOBS_SHOWN = 200


@require_GET
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := accounts.redeem_sign_in(secret):
        login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "sign_in.html", {"link_is_spent": True}, status=403)
    destination = request.GET.get("next", "")
    return redirect(
        destination if destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None) else "/"
    )


@login_required
def climbs(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    return render(request, "climbs.html", {"statuses": [status_of(climb) for climb in access.climbs_of(request.user)]})


class Overview(ClimbPage):
    template, section, parts = "overview.html", "overview", ["standing.html"]

    def context(self) -> dict[str, Any]:
        return {"status": status_of(self.climb), "jobs": self.climb.jobs.reverse()[:JOBS_SHOWN]}
