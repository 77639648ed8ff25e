"""The providers that the environment names. The settings read this, so it must not need Django."""

import importlib.util
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from autolab.common.addresses import is_loopback
from autolab.common.errors import Refused
from autolab.site.environment import text

OIDC, GITHUB = "oidc", "github"
GITHUB_COM = "https://github.com"
APPS = [
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.github",
    "allauth.socialaccount.providers.openid_connect",
]
UNUSED_TABLES = ("account", "socialaccount")
"""These apps get no tables, so a database or a backup is the same with the extra and without."""


@dataclass(frozen=True)
class Provider:
    id: str
    name: str
    url: str
    client_id: str
    secret: str = field(repr=False)
    allowed: tuple[str, ...]
    """Email domains for OpenID Connect, and organizations for GitHub."""

    @property
    def prefix(self) -> str:
        return f"AUTOLAB_{self.id.upper()}"


def is_installed() -> bool:
    return importlib.util.find_spec("allauth") is not None


def from_environment() -> dict[str, Provider]:
    found = [_read(OIDC, "DOMAINS", "", text("AUTOLAB_OIDC_NAME")), _read(GITHUB, "ORGS", GITHUB_COM, "GitHub")]
    return {provider.id: provider for provider in found if provider}


def _read(provider_id: str, allowing: str, default_url: str, name: str) -> Provider | None:
    prefix = f"AUTOLAB_{provider_id.upper()}"
    given = {key: text(f"{prefix}_{key}") for key in ("URL", "CLIENT_ID", "CLIENT_SECRET", allowing)}
    if not any(given.values()):
        return None
    given["URL"] = given["URL"] or default_url
    if missing := [f"{prefix}_{key}" for key, value in given.items() if not value]:
        raise Refused(f"Single sign-on also needs {' and '.join(missing)}.")
    allowed = tuple(each.removeprefix("@") for each in given[allowing].lower().replace(",", " ").split())
    if not allowed or not all(re.fullmatch(r"[a-z0-9][a-z0-9._-]*", each) for each in allowed):
        raise Refused(f"{prefix}_{allowing} is {given[allowing]!r}. Give whole names, separated by commas.")
    url = _checked_url(f"{prefix}_URL", given["URL"])
    return Provider(
        provider_id, name or urlsplit(url).hostname or "", url, given["CLIENT_ID"], given["CLIENT_SECRET"], allowed
    )


def _checked_url(variable: str, given: str) -> str:
    """TLS is what proves that an answer comes from the provider."""
    url = given.removesuffix("/.well-known/openid-configuration").rstrip("/")
    if not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[^?#\s]*)?", url) or not (
        url.startswith("https:") or is_loopback(url)
    ):
        raise Refused(f"{variable} is {given!r}. Write it as https://login.example.org.")
    return url
