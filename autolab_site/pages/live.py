"""Live parts: fragments of a page that poll for updates with htmx. The browser's half is in static/autolab.js."""

import hashlib
import json
import re

from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

# Django masks the CSRF token differently for each request, which must not count as a change.
_CSRF_TOKEN = re.compile(r'name="csrfmiddlewaretoken" value="\w+"')


def wrapped(request: HttpRequest, part: str, html: str, refresh_s: float) -> SafeString:
    """The rendered part, inside an element that polls for updates."""
    if not refresh_s:
        return format_html('<div class="live">{}</div>', mark_safe(html))
    return format_html(
        '<div class="live" data-live hx-get="{}" hx-trigger="every {}ms" hx-swap="outerHTML" hx-headers="{}"'
        ' hx-sync="this:drop" hx-disinherit="*">{}</div>',
        request.get_full_path(),
        round(refresh_s * 1000),
        json.dumps({"Live-Part": part, "Live-Seen": _digest(html, refresh_s)}),
        mark_safe(html),
    )


def pending(url: str, part: str, html: str) -> SafeString:
    """A placeholder that is replaced by a live part fetched from `url`."""
    return format_html(
        '<div class="live" data-live hx-get="{}" hx-trigger="load, every 5s" hx-swap="outerHTML"'
        ' hx-headers="{}">{}</div>',
        url,
        json.dumps({"Live-Part": part}),
        mark_safe(html),
    )


def reply(request: HttpRequest, part: str, html: str, refresh_s: float) -> HttpResponse:
    if request.headers.get("Live-Seen") == _digest(html, refresh_s):
        return HttpResponse(status=204)
    return HttpResponse(wrapped(request, part, html, refresh_s))


def _digest(html: str, refresh_s: float) -> str:
    return hashlib.sha256(f"{refresh_s} {_CSRF_TOKEN.sub('', html)}".encode(errors="replace")).hexdigest()[:16]
