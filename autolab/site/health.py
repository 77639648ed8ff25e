"""Whether the installation is well."""

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.http import require_GET

from autolab.climbs.models import Pulse


@require_GET
def health(request: HttpRequest) -> HttpResponse:
    try:
        Pulse.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


urlpatterns = [path("healthz", health)]
