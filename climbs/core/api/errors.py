"""The API's exception handler. Every error is returned as {"detail": "a short, readable message"}."""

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
    if isinstance(error, exceptions.MethodNotAllowed):
        error.detail = exceptions.ErrorDetail(f"This route takes only {', '.join(context['view'].allowed_methods)}.")
    if isinstance(error, exceptions.UnsupportedMediaType):
        error.detail = exceptions.ErrorDetail("Send the request as JSON, with the Content-Type application/json.")
    if isinstance(error, exceptions.NotAcceptable):
        error.detail = exceptions.ErrorDetail("This route answers in JSON. Leave out the Accept header.")
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status=_STATUS.get(type(error), 400))
    if isinstance(error, exceptions.ValidationError):
        return Response({"detail": first_message(error.detail), "fields": error.detail}, status=400)
    return exception_handler(error, context)


def first_message(detail: object) -> str:
    """The first of a validation error's messages, however deeply it is nested."""
    if isinstance(detail, dict | list):
        return next(filter(None, map(first_message, detail.values() if isinstance(detail, dict) else detail)), "")
    return str(detail)
