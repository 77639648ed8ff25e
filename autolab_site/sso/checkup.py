"""What `doctor` says about single sign-on. A made-up code shows whether a provider knows the client and its secret."""

from typing import Any

import requests
from django.conf import settings

from autolab.common.findings import Finding
from autolab.site.sso.providers import GITHUB, GITHUB_COM, Provider

TIMEOUT_S = 5
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")


class _Wrong(Exception):
    """What is wrong, and how to fix it."""


def check_providers() -> list[Finding]:
    return [_check(provider) for provider in settings.SSO_PROVIDERS.values()]


def _check(provider: Provider) -> Finding:
    name = f"{provider.id} sign-in"
    if not settings.SSO_IS_ON:
        advice = "Install AutoLab with its sso extra, and restart the server."
        return Finding.failed(name, "It is set up, but django-allauth is not installed.", advice)
    callback = f"{settings.PUBLIC_URL or 'http://HOST:PORT'}/sign-in/with/{provider.id}/callback/"
    try:
        (_check_github if provider.id == GITHUB else _check_oidc)(provider, callback)
    except _Wrong as wrong:
        return Finding.failed(name, *wrong.args)
    except requests.RequestException:
        advice = f"Check {provider.prefix}_URL, its certificate, and the server's HTTPS_PROXY."
        return Finding.failed(name, f"{provider.url} cannot be reached.", advice)
    detail = f"{provider.name} answers, for {', '.join(provider.allowed)}."
    return Finding(name, "ok", detail, f"It must allow the redirect to {callback}")


def _check_oidc(provider: Provider, callback: str) -> None:
    found = _json(requests.get(f"{provider.url}/.well-known/openid-configuration", timeout=TIMEOUT_S))
    if not all(map(found.get, ("issuer", *_ENDPOINTS))):
        raise _Wrong(f"{provider.url} is not an OpenID Connect provider.", "Set AUTOLAB_OIDC_URL to its issuer.")
    if str(found["issuer"]).rstrip("/") != provider.url:
        raise _Wrong(f"The provider calls itself {found['issuer']}.", "Set AUTOLAB_OIDC_URL to that issuer.")
    methods = found.get("token_endpoint_auth_methods_supported", [])
    uses_basic = "client_secret_basic" in methods and "client_secret_post" not in methods  # As allauth chooses.
    _check_client(provider, found["token_endpoint"], callback, uses_basic=uses_basic)


def _check_github(provider: Provider, callback: str) -> None:
    _check_client(provider, f"{provider.url}/login/oauth/access_token", callback, uses_basic=False)
    api = "https://api.github.com" if provider.url == GITHUB_COM else f"{provider.url}/api/v3"
    for organization in provider.allowed:
        if requests.get(f"{api}/orgs/{organization}", timeout=TIMEOUT_S).status_code == 404:
            raise _Wrong(f"GitHub has no organization {organization}.", "Check AUTOLAB_GITHUB_ORGS.")


def _check_client(provider: Provider, url: str, callback: str, *, uses_basic: bool) -> None:
    form = {"grant_type": "authorization_code", "code": "autolab-doctor"}
    form |= {"redirect_uri": callback} if settings.PUBLIC_URL else {}
    form |= {} if uses_basic else {"client_id": provider.client_id, "client_secret": provider.secret}
    login = (provider.client_id, provider.secret) if uses_basic else None
    response = requests.post(url, form, auth=login, headers={"Accept": "application/json"}, timeout=TIMEOUT_S)
    error = _json(response).get("error")
    if error == "redirect_uri_mismatch":
        raise _Wrong(f"{provider.name} does not allow this server's redirect.", f"Register {callback} with it.")
    is_refused = error in ("invalid_client", "unauthorized_client", "incorrect_client_credentials")
    if is_refused or response.status_code in (401, 404):
        advice = f"Check {provider.prefix}_CLIENT_ID and {provider.prefix}_CLIENT_SECRET."
        raise _Wrong(f"{provider.name} does not accept this server as a client.", advice)
    if response.status_code >= 500:
        raise _Wrong(f"{provider.name} failed with status {response.status_code}.", "Check again later.")
    if not error:  # A provider always says why it refuses a code.
        advice = f"Check {provider.prefix}_URL, and the server's HTTPS_PROXY."
        raise _Wrong(f"{url} answered with status {response.status_code}, and not as a provider does.", advice)


def _json(response: requests.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        return {}
