"""Server addresses."""

import ipaddress
import re
from urllib.parse import urlsplit

from autolab.common.errors import Refused

DEFAULT_PORT = 8470
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


def tidy_url(url: str) -> str:
    """Normalize a server's URL, so that its saved token is found however the address was typed."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Refused(f"{url!r} is not a server address. Write it as {DEFAULT_URL}.")
    host = parts.netloc.lower()
    if (parts.scheme, parts.hostname) == ("http", "localhost"):  # Under TLS, the certificate names the host.
        host = host.replace("localhost", "127.0.0.1")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)
