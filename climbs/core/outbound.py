"""HTTP requests to URLs from a user or a model, with protection against server-side request forgery (SSRF)."""

import contextlib
import ipaddress
import socket
import threading
from collections.abc import Iterator
from http.client import HTTPException
from urllib.parse import SplitResult

from urllib3 import BaseHTTPResponse, exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection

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

    It connects to the IP address that was checked, so a second DNS lookup cannot change it. Redirects are not followed.
    """
    host = url.hostname or ""
    connection = _connection(url, address_of(host, may_be_private=may_be_private), min(timeout_s, CONNECT_TIMEOUT_S))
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
        raise Unreachable(f"{host} could not be reached.") from error
    finally:
        connection.close()


def _connection(url: SplitResult, address: str, timeout_s: float) -> HTTPConnection:
    if url.scheme == "http":
        return HTTPConnection(address, url.port or 80, timeout=timeout_s)
    return HTTPSConnection(address, url.port or 443, timeout=timeout_s, server_hostname=url.hostname)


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
