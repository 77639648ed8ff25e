"""The two routes of a sign-on: to the provider, and back from it.

The first is a link, because the content security policy lets no form lead to another origin.
"""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from autolab.climbs.accounts.actions import identities
from autolab.climbs.models import User
from autolab.common.errors import Refused
from autolab.site.sso.providers import GITHUB, Provider

_PURPOSE = "sso_purpose"


def offered() -> list[Provider]:
    return list(settings.SSO_PROVIDERS.values()) if settings.SSO_IS_ON else []


def connection_key(request: HttpRequest) -> str:
    """Part of the link that connects an account. Another site cannot know it, and so cannot start that."""
    return salted_hmac("connect a sign-in", request.session.session_key or "").hexdigest()


def _provider(provider_id: str) -> Provider:
    if provider := next((each for each in offered() if each.id == provider_id), None):
        return provider
    raise Http404


@require_GET
@never_cache
def begin(request: HttpRequest, provider_id: str) -> HttpResponse:
    provider, key, destination = _provider(provider_id), request.GET.get("connect"), request.GET.get("next", "")
    from autolab.site.sso import protocol

    if not (destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None)):
        destination = "/"
    try:
        if key is not None and not (
            request.user.is_authenticated and constant_time_compare(key, connection_key(request))
        ):
            raise Refused("That link is out of date. Sign in, and use the one on your Account page.")
        request.session[_PURPOSE] = {"next": destination, "connect_to": request.user.pk if key else None}
        return protocol.begin(request, provider)
    except Refused as error:
        return _refusal(request, error, destination)


@require_GET
@never_cache
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    provider = _provider(provider_id)
    from autolab.site.sso import protocol

    purpose = request.session.pop(_PURPOSE, {"next": "/", "connect_to": None})
    try:
        person = protocol.finish(request, provider)
        if isinstance(request.user, User) and purpose["connect_to"] == request.user.pk:
            identities.connect(request.user, person)
            messages.success(request, f"{person.label} at {provider.name} now signs you in.")
            return redirect("/account/")
        _sign_in(request, provider, person)
    except Refused as error:
        return _refusal(request, error, purpose["next"])
    return redirect(purpose["next"])


def _sign_in(request: HttpRequest, provider: Provider, person: identities.Person) -> None:
    user, is_new = identities.user_for(person)
    login(request, user)
    if is_new:
        advice = (
            f"If you already had one, disconnect {provider.name} under Account, and connect it to that one instead."
        )
        messages.success(request, f"Welcome. You have a new account, {user}. {advice}")


def _refusal(request: HttpRequest, error: Refused, destination: str) -> HttpResponse:
    if request.user.is_authenticated:
        messages.warning(request, str(error))
        return redirect("/account/")
    return render(request, "sign_in.html", {"problem": str(error), "next": destination}, status=403)


# allauth finds the callbacks by these names.
urlpatterns = [
    path("sign-in/with/<slug:provider_id>/", begin),
    path("sign-in/with/github/callback/", callback, {"provider_id": GITHUB}, name="github_callback"),
    path("sign-in/with/<slug:provider_id>/callback/", callback, name="openid_connect_callback"),
]
