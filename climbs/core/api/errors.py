"""The API's exception handler. Every error is returned as {"detail": "a short, readable message"}."""

from collections.abc import Iterator
from typing import Any

from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from autolab.climbs.core import disk
from autolab.climbs.core.errors import Fenced, Forbidden, Missing
from autolab.climbs.models import Climb
from autolab.common.errors import Refused

_STATUS = {Missing: 404, Forbidden: 403, Fenced: 409}


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if disk.is_full_disk_error(error):
        return None  # The site's middleware handles a full disk, in the same way for every route.
    if isinstance(error, Climb.DoesNotExist):
        error = Missing("The climb has just been deleted.")
    if isinstance(error, exceptions.NotAuthenticated):
        error.detail = exceptions.ErrorDetail("You are not logged in to this server. Run `autolab login`.")
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status=_STATUS.get(type(error), 400))
    if isinstance(error, exceptions.ValidationError):
        return Response({"detail": next(_messages(error.detail), "Invalid."), "fields": error.detail}, status=400)
    return exception_handler(error, context)


def _messages(detail: object, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _messages(inner, name if isinstance(name, str) and name != "non_field_errors" else field)
    elif isinstance(detail, list):
        for inner in detail:
            yield from _messages(inner, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)
