"""The ways in: a password, a link or an invitation for a browser, and an approval for the command line."""

import time

from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from autolab.climbs.actions import accounts

LINK_USED_AT = "link_used_at"


@require_GET
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := accounts.redeem_sign_in(secret):
        login(request, user)
        request.session[LINK_USED_AT] = time.time()
    elif not request.user.is_authenticated:
        return render(request, "sign_in.html", {"link_is_spent": True}, status=403)
    destination = request.GET.get("next", "")
    return redirect(
        destination if destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None) else "/"
    )
