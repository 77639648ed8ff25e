"""Whom an OpenID Connect provider's claims admit."""

from collections.abc import Mapping
from typing import Any

from autolab.common.errors import Refused
from autolab.site.sso.providers import Provider

GOOGLE = "https://accounts.google.com"


def admitted_email(provider: Provider, userinfo: Mapping[str, Any], id_token: Mapping[str, Any]) -> str:
    """The person's address, if the provider has verified it and its domain is allowed."""
    if not id_token or userinfo.get("sub") != id_token.get("sub"):
        raise Refused(f"{provider.name} did not prove who you are. Ask a site admin to run `autolab doctor`.")
    # The address and its flag are read from one place, so that the flag cannot be about another address.
    sources = [claims for claims in (userinfo, id_token) if claims.get("email")]
    if not sources:
        raise Refused(f"{provider.name} did not give your email address, which decides who may sign in here.")
    claims = next((claims for claims in sources if "email_verified" in claims), sources[0])
    email = str(claims["email"])
    if str(claims.get("email_verified")).lower() != "true":  # Amazon Cognito sends it as text.
        raise Refused(f"{provider.name} has not verified {email}. Verify it there, and try again.")
    domain = email.partition("@")[2]
    if not domain.isascii() or domain.lower() not in provider.allowed:
        raise Refused(f"{email} is not in a domain that may sign in here. Use your work account, or ask a site admin.")
    if provider.url == GOOGLE and not id_token.get("hd"):  # A private account keeps an old employer's address.
        raise Refused(f"{email} is a private Google account. Use the one that your organization manages.")
    return email
