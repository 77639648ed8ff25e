"""Fetching a page whose address a model chose: public addresses only, and within limits."""

import time
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from urllib3 import BaseHTTPResponse

from autolab.climbs.core import outbound
from autolab.climbs.literature import internet
from autolab.common.figures import size_in_words
from autolab.research.web import pacing
from autolab.research.web.calls import user_agent
from autolab.research.web.failures import Absent, Throttled, Unavailable, retry_after_s

MAX_BYTES = 30 * 1024**2
MAX_REDIRECTS = 5
TIMEOUT_S = 45.0
_HEADERS = {
    "Accept": "text/html, application/pdf, text/*;q=0.8, */*;q=0.1",
    "Accept-Encoding": "gzip",
    "User-Agent": f"Mozilla/5.0 (compatible; {user_agent()})",
}


@dataclass(frozen=True)
class Download:
    content: bytes
    content_type: str


def fetch(url: str) -> Download:
    """Every redirect is checked as the first address was, and all of them share one time limit."""
    left_s = TIMEOUT_S
    for _ in range(MAX_REDIRECTS + 1):
        parts = _checked(url)
        with pacing.rate_limit(_host(parts), internet.page_pace_s(), TIMEOUT_S + outbound.CONNECT_TIMEOUT_S):
            started = time.monotonic()
            answer = _get(parts, max(left_s, 0.01))
        if isinstance(answer, Download):
            return answer
        url, left_s = answer, left_s - (time.monotonic() - started)
    raise Unavailable(f"It redirects more than {MAX_REDIRECTS} times.")


def require_readable(url: str) -> None:
    _checked(url)


def _checked(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "@" in parts.netloc:
            raise Unavailable("Only http and https addresses without a login can be read.")
        path, query = (quote(text, safe="%/:=&?~+!$,;'@()*[]") for text in (parts.path, parts.query))
        parts = SplitResult(parts.scheme, parts.netloc.encode("idna").decode(), path, query, "")
    except ValueError as error:
        raise Unavailable("That is not a valid address.") from error
    if not {parts.hostname, internet.ANY_PUBLIC_HOST} & set(internet.readable_hosts()):
        raise Unavailable(f"This server is set not to read pages from {parts.hostname}.")
    return parts


def _host(parts: SplitResult) -> str:
    return (parts.hostname or "")[:255]


def _get(parts: SplitResult, timeout_s: float) -> Download | str:
    """The downloaded page, or the URL that it redirects to."""
    is_named = parts.hostname != internet.ANY_PUBLIC_HOST and parts.hostname in internet.readable_hosts()
    try:
        with outbound.request(parts, _HEADERS, timeout_s=timeout_s, may_be_private=is_named) as response:
            if location := response.get_redirect_location():
                return urljoin(parts.geturl(), location)
            _check(_host(parts), response)
            return Download(_content(response), response.headers.get("Content-Type", ""))
    except (outbound.Private, outbound.Unreachable) as error:
        raise Unavailable(str(error)) from error
    except ValueError as error:
        raise Unavailable("It leads to an address that is not valid.") from error


def _check(host: str, response: BaseHTTPResponse) -> None:
    status = response.status
    if status in (404, 410):
        raise Absent(f"{host} has no such page (status {status}).")
    if status in (429, 503):
        delay_s = retry_after_s(response.headers.get("Retry-After"))
        raise Throttled(f"{host} is turning requests away (status {status}).", delay_s)
    if status != 200:
        raise Unavailable(f"{host} answered with status {status}.")


def _content(response: BaseHTTPResponse) -> bytes:
    """Read the body. The size limit applies after decompression."""
    too_large = Unavailable(f"It is larger than {size_in_words(MAX_BYTES)}.")
    if (response.length_remaining or 0) > MAX_BYTES:
        raise too_large
    content = bytearray()
    for chunk in response.stream(64 * 1024, decode_content=True):
        content += chunk
        if len(content) > MAX_BYTES:
            raise too_large
    return bytes(content)
