"""HTTP requests to URLs from a user or a model, with protection against server-side request forgery (SSRF)."""

import contextlib
import ipaddress
import socket
import threading
from collections.abc import Iterator
from http.client import HTTPException
from urllib.parse import SplitResult

from django.conf import settings
from urllib3 import BaseHTTPResponse, exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection

from autolab.climbs.core import proxy
from autolab.common.errors import Refused

CONNECT_TIMEOUT_S = 10
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Unreachable(Refused):
    """The host could not be reached. A later attempt may succeed."""


class Private(Refused):
    """The host is not on the public internet."""


def address_of(host: str, *, may_be_private: bool) -> str:
    try:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, ValueError) as error:
        raise Unreachable(f"{host} was not found.") from error
    if not may_be_private and not all(map(is_public, addresses)):
        raise Private(f"{host} is a private address.")
    return min(addresses, key=lambda address: ":" in address)


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        wrapped = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or wrapped or address
    is_site_local = isinstance(address, ipaddress.IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


@contextlib.contextmanager
def request(
    url: SplitResult, headers: dict[str, str], body: bytes | None = None, *, timeout_s: float, may_be_private: bool
) -> Iterator[BaseHTTPResponse]:
    """Send a GET, or a POST if there is a body. `timeout_s` includes reading the response.

    It connects, or asks a proxy to connect, to the IP address that was checked, so a second DNS lookup cannot change
    it. Redirects are not followed.
    """
    host, via = url.hostname or "", _proxy_for(url)
    destination = _destination(host, via, may_be_private=may_be_private)
    connection = _connection(url, destination, via, min(timeout_s, CONNECT_TIMEOUT_S))
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = headers | {"Host": url.netloc.rpartition("@")[2]}
    try:
        connection.connect()
        connection.timeout = timeout_s
        assert connection.sock
        with _deadline(timeout_s, connection.sock, host):
            connection.request("GET" if body is None else "POST", target, body, headers, preload_content=False)
            with contextlib.closing(connection.getresponse()) as response:
                yield response
    except (exceptions.HTTPError, HTTPException, OSError) as error:
        raise Unreachable(f"{host} could not be reached{proxy.in_words(error) if via else ''}.") from error
    finally:
        connection.close()


def _proxy_for(url: SplitResult) -> proxy.Proxy | None:
    try:
        return proxy.for_url(url)
    except Refused as error:
        raise Unreachable(str(error)) from error


def _destination(host: str, via: proxy.Proxy | None, *, may_be_private: bool) -> str:
    """The address that was checked, or the name if the proxy is trusted to look it up. What can be checked still is."""
    is_left_to_proxy = via is not None and settings.PROXY_RESOLVES
    try:
        address = address_of(host, may_be_private=may_be_private)
    except Unreachable as error:
        if via is None:
            raise
        if not is_left_to_proxy:
            raise Unreachable(f"{error} If only the proxy can look names up, see AUTOLAB_PROXY_RESOLVES.") from error
    return host if is_left_to_proxy else address


def _connection(url: SplitResult, destination: str, via: proxy.Proxy | None, timeout_s: float) -> HTTPConnection:
    """Plain HTTP is tunnelled too. A proxy that forwarded it would look the name up again, or replace its Host."""
    port = url.port or (80 if url.scheme == "http" else 443)
    first_hop = (via.host, via.port) if via else (destination, port)
    if url.scheme == "http":
        connection = HTTPConnection(*first_hop, timeout=timeout_s)
    else:
        connection = HTTPSConnection(*first_hop, timeout=timeout_s, server_hostname=url.hostname)
    if via:
        connection.set_tunnel(destination, port, via.headers)
    return connection


@contextlib.contextmanager
def _deadline(timeout_s: float, stream: socket.socket, host: str) -> Iterator[None]:
    """Shut the socket down after `timeout_s` in total.

    A socket's own timeout restarts with every byte, so it would never end a response that trickles in.
    """
    timed_out = threading.Event()

    def shut_down() -> None:
        timed_out.set()
        with contextlib.suppress(OSError):
            socket.socket.shutdown(stream, socket.SHUT_RDWR)

    timer = threading.Timer(timeout_s, shut_down)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if timed_out.is_set():
            raise Unreachable(f"{host} took too long to answer.")
