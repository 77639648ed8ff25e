"""Middleware for every request: a body size limit, no NUL characters, and clear errors if disk or database fail."""

import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views.defaults import page_not_found

from autolab.climbs.core import disk
from autolab.common.figures import size_in_words
from autolab.site.sign_in import TooManyAttempts

logger = logging.getLogger(__name__)
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


class RequestLimitsMiddleware(MiddlewareMixin):
    """List this before the CSRF middleware, which is the first to read a body."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        limit = getattr(getattr(view, "view_class", view), "max_body_bytes", settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        if limit > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not (
            is_api_or_git(request) or request.user.is_authenticated
        ):
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE  # A form is parsed before its page checks the login.
        return _check_size(request, limit) or _check_text(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, TooManyAttempts):
            return refuse(request, 429, str(error), {"Retry-After": str(error.wait_s)})
        if disk.is_full_disk_error(error):
            logger.error("%s", disk.FULL)
            return refuse(request, 507, disk.FULL)
        if isinstance(error, OperationalError | InterfaceError):
            return database_is_down(request, error)
        return None


def database_is_down(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The database failed on %s: %s", request.path, error)
    return refuse(request, 503, "The server's database does not answer. Try again, or run `autolab doctor`.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return refuse(request, 404, "The API has no such route. /api/v1/schema/ lists those that it has.")
    return page_not_found(request, exception)


def _check_size(request: HttpRequest, limit: int) -> HttpResponse | None:
    """Django reads no further than the stated length."""
    stated = request.META.get("CONTENT_LENGTH") or "0"
    if "Transfer-Encoding" in request.headers or not str(stated).isdecimal():
        return refuse(request, 411, "This request needs a Content-Length.")
    if int(stated) > limit:
        sizes = f"{size_in_words(int(stated))}, and the limit is {size_in_words(limit)}"
        return refuse(request, 413, f"The request's body is {sizes}.")
    return None


def _check_text(request: HttpRequest) -> HttpResponse | None:
    """PostgreSQL cannot store a NUL, or even look one up."""
    is_form = request.content_type in _FORMS and not is_api_or_git(request)
    fields = [*request.GET.lists(), *(request.POST.lists() if is_form else ())]
    if any("\0" in text for text in (request.path, *(text for name, values in fields for text in (name, *values)))):
        return refuse(request, 400, "The request holds a NUL character, which is not text.")
    return None


def is_api_or_git(request: HttpRequest) -> bool:
    return request.path.startswith(("/api/", "/git/"))


def refuse(request: HttpRequest, status: int, why: str, headers: dict[str, str] | None = None) -> HttpResponse:
    if is_api_or_git(request):
        return JsonResponse({"detail": why}, status=status, headers=headers)
    # Without the request, so that the page needs no database.
    return HttpResponse(render_to_string("400.html", {"why": why}), status=status, headers=headers)
