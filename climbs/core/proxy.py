"""Which proxy the server's environment names for a URL, by the same rules as for its search services."""

import re
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from requests.utils import get_environ_proxies, select_proxy
from urllib3 import make_headers

from autolab.common.addresses import is_loopback
from autolab.common.errors import Refused


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    headers: dict[str, str]


def for_url(url: SplitResult) -> Proxy | None:
    address = url.geturl()
    given = None if is_loopback(address) else select_proxy(address, get_environ_proxies(address))
    if not given:
        return None
    try:
        parts = urlsplit(given if "://" in given else f"http://{given}")
        if parts.scheme == "http" and parts.hostname:
            login = parts.username and f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            return Proxy(parts.hostname, parts.port or 80, make_headers(proxy_basic_auth=login or None))
    except ValueError:
        pass
    raise Refused(f"The server's {url.scheme.upper()}_PROXY cannot be used. Write it as http://HOST:PORT.")


def in_words(error: Exception) -> str:
    """The end of a sentence about a request that failed. It never names the proxy, whose address may hold a login."""
    refusal = re.search(r"Tunnel connection failed: (\d+)", str(error))
    return " through the server's proxy" + (f", which answered with status {refusal[1]}" if refusal else "")
