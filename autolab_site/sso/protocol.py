"""The exchange with a provider, which django-allauth conducts. It ends with who the person is, and signs nobody in."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.github.views import GitHubOAuth2Adapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from requests import RequestException

from autolab.climbs.accounts.actions.identities import Person
from autolab.common.errors import Refused
from autolab.site.sso import rules
from autolab.site.sso.providers import GITHUB, OIDC, Provider

logger = logging.getLogger(__name__)


def begin(request: HttpRequest, provider: Provider) -> HttpResponse:
    """Send the browser to the provider."""
    with _explaining_failures(provider):
        redirect: HttpResponse = get_adapter().get_provider(request, provider.id).redirect(request, "login")
    return redirect


def finish(request: HttpRequest, provider: Provider) -> Person:
    """Who has come back from the provider. Raises Refused unless they may sign in here."""
    adapter = _GitHub(request) if provider.id == GITHUB else _OpenIDConnect(request, provider.id)
    try:
        with _explaining_failures(provider):
            OAuth2CallbackView.adapter_view(adapter)(request)
    except _Identified as identified:
        return identified.person
    raise Refused(f"Signing in with {provider.name} did not finish. Try again.")


class _Identified(Exception):
    """Stops allauth before it looks for an account, which it would do in tables of its own."""

    def __init__(self, person: Person) -> None:
        self.person = person


class _OpenIDConnect(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def complete_login(self, *args: Any, **kwargs: Any) -> NoReturn:
        provider, account = settings.SSO_PROVIDERS[OIDC], super().complete_login(*args, **kwargs).account
        email = rules.admitted_email(provider, account.extra_data["userinfo"], account.extra_data.get("id_token", {}))
        raise _Identified(Person(provider.url, account.uid, email))


class _GitHub(GitHubOAuth2Adapter):  # type: ignore[misc]
    def complete_login(self, request: HttpRequest, app: Any, token: Any, **kwargs: Any) -> NoReturn:
        provider, account = settings.SSO_PROVIDERS[GITHUB], super().complete_login(request, app, token).account
        name = account.extra_data["login"]
        if not any(self._is_member(token.token, organization) for organization in provider.allowed):
            advice = "If you are, an owner may have to approve this app for the organization."
            raise Refused(f"GitHub does not show {name} as a member of an organization that may sign in here. {advice}")
        raise _Identified(Person(provider.url, account.uid, name))

    def _is_member(self, token: str, organization: str) -> bool:
        """Someone who has only been invited is `pending`."""
        with get_adapter().get_requests_session() as session:
            url = f"{self.api_url}/user/memberships/orgs/{organization}"
            response = session.get(url, headers={"Authorization": f"Bearer {token}"}, allow_redirects=False)
        if response.status_code >= 500:
            response.raise_for_status()
        return bool(response.status_code == 200 and response.json()["state"] == "active")


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, provider: str = "", client_id: str = "") -> list[Any]:
        return [_app(each) for each in settings.SSO_PROVIDERS.values() if provider in ("", None, each.id)]

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **_: Any
    ) -> NoReturn:
        if request.GET.get("error") == "access_denied":
            raise Refused(f"Signing in with {provider.name} was cancelled, or refused there.")
        if exception or "error" in request.GET:
            raise _failure(provider.name, exception or request.GET["error"][:100])
        raise Refused("That sign-in has expired, or began in another browser. Try again.")


def _app(provider: Provider) -> Any:
    fields = {"name": provider.name, "client_id": provider.client_id, "secret": provider.secret}
    if provider.id == GITHUB:
        return SocialApp(provider="github", settings={"scope": ["read:org"], "oauth_pkce_enabled": True}, **fields)
    options = {"server_url": provider.url, "oauth_pkce_enabled": True}
    return SocialApp(provider="openid_connect", provider_id=provider.id, settings=options, **fields)


@contextmanager
def _explaining_failures(provider: Provider) -> Iterator[None]:
    """allauth lets these through when a provider is down, or its answer lacks a field."""
    try:
        yield
    except (RequestException, KeyError, ValueError) as error:
        raise _failure(provider.name, error) from error


def _failure(name: str, cause: object) -> Refused:
    logger.warning("Signing in with %s failed: %r", name, cause)
    return Refused(f"Signing in with {name} failed. Try again, or ask a site admin to run `autolab doctor`.")
