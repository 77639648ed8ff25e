"""Signing in: by password, link or invitation in a browser, and by approval for the command line."""

import time
from typing import Any

from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from autolab.climbs.accounts.actions import accounts, approvals, invitations
from autolab.common.errors import Refused
from autolab.site.pages.base import OpenPage, Page

LINK_USED_AT = "link_used_at"


@require_GET
def sign_in_by_link(request: HttpRequest, link: str) -> HttpResponse:
    if user := accounts.redeem_sign_in(link):
        login(request, user)
        request.session[LINK_USED_AT] = time.time()
    elif not request.user.is_authenticated:
        return render(request, "sign_in.html", {"link_is_spent": True}, status=403)
    destination = request.GET.get("next", "")
    return redirect(
        destination if destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None) else "/"
    )


class Invited(OpenPage):
    template = "account/invited.html"

    def context(self) -> dict[str, Any]:
        return {"invitation": self.invitation}

    def admit(self) -> None:
        self.invitation = invitations.find(self.kwargs["invitation"])

    def do_accept(self) -> str:
        username = self.field("username").strip()
        login(self.request, invitations.accept(self.kwargs["invitation"], username, new_password(self.request)))
        return "/"


def new_password(request: HttpRequest) -> str:
    password = request.POST.get("password", "")
    if password != request.POST.get("again"):
        raise Refused("The two passwords differ.")
    return password


class Approve(Page):
    template = "account/approve.html"

    def admit(self) -> None:
        super().admit()
        approvals.check_code(self.kwargs["code"])

    def context(self) -> dict[str, Any]:
        return {"answer": approvals.answer_to(self.user, self.kwargs["code"])}

    def do_approve(self) -> None:
        approvals.answer(self.user, self.kwargs["code"], is_granted=True)

    def do_deny(self) -> None:
        approvals.answer(self.user, self.kwargs["code"], is_granted=False)
