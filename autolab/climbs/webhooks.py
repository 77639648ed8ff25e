"""Posting to an address that a person gave, without letting it lead into the server's own network."""

import ipaddress
import json
import socket
from html import escape
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3

from autolab.common.errors import Refused

TIMEOUT_S = 10
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# With these, ntfy takes the title and the message from the JSON body. Slack reads only `text`.
_HEADERS = {
    "Content-Type": "application/json",
    "X-Template": "yes",
    "X-Title": "{{.title}}",
    "X-Message": "{{.message}}",
}


class Undelivered(Refused):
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
    """The rest of a webhook's address is its password."""
    return f"{urlsplit(url).scheme}://{urlsplit(url).hostname}/…" if url else ""


def check(url: str, *, may_be_private: bool) -> None:
    """Refuse now what could never be delivered. A name that does not resolve at this moment may do so later."""
    try:
        _address_of(url, may_be_private=may_be_private)
    except Undelivered as error:
        if not error.may_pass:
            raise


def _address_of(url: str, *, may_be_private: bool) -> str:
    host = parse(url).hostname
    try:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError) as error:
        raise Undelivered(f"{host} was not found.", may_pass=True) from error
    if not may_be_private and not all(map(_is_public, addresses)):
        raise Undelivered(f"{host} is a private address. Only a site admin can set --notify to one.", may_pass=False)
    return min(addresses, key=lambda address: ":" in address)


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        wrapped = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or wrapped or address
    return address.is_global and not address.is_multicast


def post(url: str, title: str, message: str, event: str, *, may_be_private: bool) -> None:
    """Connects to the very address that was checked, and follows no redirect."""
    parts, address = parse(url), _address_of(url, may_be_private=may_be_private)
    body = {"text": escape(f"{title}: {message}", quote=False), "title": title, "message": message, "event": event}
    headers = _HEADERS | {"Host": parts.netloc.rpartition("@")[2]}
    if parts.username is not None:
        headers |= urllib3.make_headers(basic_auth=f"{unquote(parts.username)}:{unquote(parts.password or '')}")
    pool = urllib3.HTTPConnectionPool(address, parts.port or 80)
    if parts.scheme == "https":
        pool = urllib3.HTTPSConnectionPool(
            address, parts.port or 443, server_hostname=parts.hostname, assert_hostname=parts.hostname
        )
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        with pool:
            status = pool.urlopen(
                "POST",
                target,
                json.dumps(body),
                headers,
                timeout=TIMEOUT_S,
                retries=False,
                redirect=False,
                preload_content=False,
            ).status
    except urllib3.exceptions.HTTPError as error:
        raise Undelivered(f"{parts.hostname} could not be reached.", may_pass=True) from error
    if status >= 300:
        raise Undelivered(f"{parts.hostname} answered with status {status}.", may_pass=status == 429 or status >= 500)
