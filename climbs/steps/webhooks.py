"""Posting a notification to a webhook URL that a user gave."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3

from autolab.climbs.core import outbound
from autolab.common.errors import Refused

TIMEOUT_S = 10
# With these, ntfy takes the title and the message from the JSON body. Slack reads only `text`.
_HEADERS = {
    "Content-Type": "application/json",
    "X-Template": "yes",
    "X-Title": "{{.title}}",
    "X-Message": "{{.message}}",
}


class Undelivered(Refused):
    """A notification was not delivered. `may_pass` means that the failure may be temporary, so a retry could work."""

    def __init__(self, message: str, *, may_pass: bool) -> None:
        super().__init__(message)
        self.may_pass = may_pass


def parse(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and url.isascii()
            and " " not in url
        ):
            return parts
    except ValueError:
        pass
    raise Refused("--notify needs an http or https address, such as a Slack webhook or an ntfy topic.")


def masked(url: str) -> str:
    """Show only the scheme and host. The rest of a webhook URL is a secret."""
    return f"{urlsplit(url).scheme}://{urlsplit(url).hostname}/…" if url else ""


def check(url: str, *, may_be_private: bool) -> None:
    """Reject a URL that can never work. A DNS failure is accepted, because it may be temporary."""
    try:
        with _as_undelivered():
            outbound.address_of(parse(url).hostname or "", may_be_private=may_be_private)
    except Undelivered as error:
        if not error.may_pass:
            raise


@contextmanager
def _as_undelivered() -> Iterator[None]:
    try:
        yield
    except outbound.Private as error:
        raise Undelivered(f"{error} Only a site admin can set --notify to one.", may_pass=False) from error
    except outbound.Unreachable as error:
        raise Undelivered(str(error), may_pass=True) from error


def post(url: str, title: str, message: str, event: str, *, may_be_private: bool) -> None:
    parts, headers = parse(url), dict(_HEADERS)
    body = {"text": escape(f"{title}: {message}", quote=False), "title": title, "message": message, "event": event}
    if parts.username is not None:
        headers |= urllib3.make_headers(basic_auth=f"{unquote(parts.username)}:{unquote(parts.password or '')}")
    sending = outbound.request(
        parts, headers, json.dumps(body).encode(), timeout_s=TIMEOUT_S, may_be_private=may_be_private
    )
    with _as_undelivered(), sending as response:
        status = response.status
    if status >= 300:
        raise Undelivered(f"{parts.hostname} answered with status {status}.", may_pass=status == 429 or status >= 500)
