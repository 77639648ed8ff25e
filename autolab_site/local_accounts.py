"""Creating users and tokens from the server's own shell, where access to the data folder is the authorization."""

import contextlib
import getpass
import re

from django.conf import settings

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core.api.authentication import token_from_header
from autolab.climbs.models import User
from autolab.common.addresses import DEFAULT_URL
from autolab.common.home import server_home, write_private
from autolab.common.logins import Logins


def log_this_machine_in(url: str) -> str:
    """The first start makes an admin. Returns what to tell the person, if anything."""
    write_private(server_home() / "url", url)
    if User.objects.exists():
        with contextlib.suppress(OSError):
            _follow_address(url)
        return ""
    credentials = credentials_for(accounts.add_user(_account_name(), site_admin=True))
    made = f"Made the admin {credentials['username']}"
    with contextlib.suppress(OSError):  # A service's account often has no home folder.
        Logins.load().add(url, credentials["token"])
        made += ", and logged this machine's CLI in"
    return f"{made}.\nThis link signs a browser in, once: {credentials['sign_in_url']}"


def _account_name() -> str:
    try:
        return re.sub(r"[^a-z0-9_.-]|^[^a-z0-9]+", "", getpass.getuser().lower())[:60] or "admin"
    except (KeyError, OSError):
        return "admin"


def _follow_address(url: str) -> None:
    """When the server moves to another port, this machine's login moves with it."""
    logins = Logins.load()
    ours = {address: token for address, token in logins.tokens.items() if token_from_header(f"Bearer {token}")}
    if ours and url not in ours:
        logins.add(url, next(iter(ours.values())), as_default=logins.default in ours)


def add_user(username: str, *, site_admin: bool) -> dict[str, str]:
    return credentials_for(accounts.add_user(username, site_admin=site_admin))


def readmit(username: str) -> dict[str, str]:
    return credentials_for(accounts.readmit(username))


def credentials_for(user: User) -> dict[str, str]:
    last_address = server_home() / "url"
    url = settings.PUBLIC_URL or (last_address.read_text() if last_address.exists() else DEFAULT_URL)
    _, token = accounts.issue_token(user, "from the server's shell")
    return {
        "username": user.username,
        "url": url,
        "token": token,
        "sign_in_url": url + accounts.issue_sign_in_path(user),
    }
