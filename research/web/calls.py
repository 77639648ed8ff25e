"""One rate-limited request to a search service. The operator set its URL, so it may be private or use a proxy."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urljoin

import requests

from autolab import __version__
from autolab.climbs.literature import internet
from autolab.climbs.literature.internet import Service
from autolab.common.figures import size_in_words
from autolab.research.web import pacing
from autolab.research.web.failures import Absent, Throttled, Unavailable, retry_after_s

SILENCE_S = 20
TIMEOUT_S = 60
MAX_BYTES = 30 * 1024**2
MAX_REDIRECTS = 3
SPENT_QUOTA_REST_S = 3600
Answer = TypeVar("Answer")


def user_agent() -> str:
    return f"AutoLab/{__version__}"


def ask(
    service: Service,
    path: str,
    read: Callable[[bytes], Answer],
    *,
    query: Mapping[str, str | int] | None = None,
    headers: Mapping[str, str] | None = None,
    body: Mapping[str, Any] | None = None,
) -> Answer:
    """Raises Absent for a 404, and otherwise Unavailable. No error names the address, which may hold a password."""
    if not service.is_on:
        raise Unavailable(f"{service.name} is switched off on this server.")
    contact = f" (mailto:{internet.contact()})" if internet.contact() else ""
    sent = {"User-Agent": user_agent() + contact, "Accept": "application/json", **(headers or {})}
    with pacing.rate_limit(service.name, service.pace_s, TIMEOUT_S + SILENCE_S):
        try:
            response, content = _send(service, service.url + path, params=query, headers=sent, json=body)
        except (requests.ConnectionError, requests.Timeout) as error:
            raise Throttled(f"{service.name} could not be reached.") from error
        except (requests.RequestException, ValueError) as error:
            raise Unavailable(f"The request to {service.name} failed ({type(error).__name__}).") from error
        _check(service, response, content)
    try:
        return read(content)
    except (ValueError, TypeError, LookupError, AttributeError, SyntaxError, RecursionError) as error:
        raise Unavailable(f"{service.name} sent a reply that could not be read.") from error


def _send(service: Service, url: str, **parts: Any) -> tuple[requests.Response, bytes]:
    """A redirect is followed only within the service, so that its key goes nowhere else."""
    method, give_up_at = "GET" if parts["json"] is None else "POST", time.monotonic() + TIMEOUT_S
    parts["auth"] = lambda request: request  # Otherwise ~/.netrc would replace the key with a password.
    for _ in range(MAX_REDIRECTS + 1):
        response = requests.request(method, url, timeout=SILENCE_S, stream=True, allow_redirects=False, **parts)
        with contextlib.closing(response):
            url = urljoin(url, response.headers.get("Location", ""))
            if not (response.is_redirect and url.startswith(f"{service.url}/")):
                return response, _content(service, response, give_up_at)
    raise Unavailable(f"{service.name} kept redirecting.")


def _content(service: Service, response: requests.Response, give_up_at: float) -> bytes:
    content = bytearray()
    for chunk in response.iter_content(16 * 1024):
        content += chunk
        if len(content) > MAX_BYTES:
            raise Unavailable(f"{service.name} sent more than {size_in_words(MAX_BYTES)}.")
        if time.monotonic() > give_up_at:
            raise Unavailable(f"{service.name} took too long to answer.")
    return bytes(content)


def _check(service: Service, response: requests.Response, content: bytes) -> None:
    status, name = response.status_code, service.name
    delay_s = retry_after_s(response.headers.get("Retry-After"))
    if status == 404:
        raise Absent(f"{name} has no such record.")
    if status in (402, 432, 433) or (status == 429 and b"QUOTA_LIMITED" in content):
        raise Throttled(f"This server's quota at {name} is spent.", max(delay_s, SPENT_QUOTA_REST_S))
    if status == 403 and service == internet.SEARXNG:
        raise Unavailable("SearXNG does not answer in JSON. Add json to search.formats in its settings.yml.")
    # For OpenAlex 403 means too fast, and for Brave a bad key is a 422.
    is_forbidden = status == 403 and service.key and service != internet.OPENALEX
    if status == 401 or is_forbidden or (status == 422 and b"SUBSCRIPTION_TOKEN_INVALID" in content):
        raise Unavailable(f"{name} does not accept the key in {service.prefix}_KEY.")
    if status in (403, 406, 429) or status >= 500:
        raise Throttled(f"{name} is turning requests away (status {status}).", delay_s)
    if status != 200:
        raise Unavailable(f"{name} answered with status {status}.")
