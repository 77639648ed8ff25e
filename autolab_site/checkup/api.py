"""Checking every part of the server, and what it depends on, when a person asks."""

import json
import logging
import subprocess
import threading
from dataclasses import asdict

from django.conf import settings
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab import __version__
from autolab.climbs.core import access
from autolab.climbs.core.api.base import PersonView, Shape, validated
from autolab.climbs.models import Climb, User
from autolab.common.children import python_module
from autolab.common.errors import Refused
from autolab.common.findings import Finding
from autolab.site import health

TIMEOUT_S = 100
logger = logging.getLogger(__name__)
_checking = threading.Lock()


class CheckupSerializer(Shape):
    project = serializers.CharField(required=False, help_text="Check this climb's model instead of the server's.")


class FindingSerializer(Shape):
    name = serializers.CharField()
    status = serializers.CharField(help_text="ok, failed or off.")
    detail = serializers.CharField()
    advice = serializers.CharField()


class FindingsSerializer(Shape):
    version = serializers.CharField()
    findings = FindingSerializer(many=True)


class Checkup(PersonView):
    @extend_schema(request=CheckupSerializer, responses=FindingsSerializer)
    def post(self, request: Request) -> Response:
        """Check the server's parts, and send one small request to the model and to each search service."""
        project = validated(CheckupSerializer, request.data).get("project")
        climb = access.climb_for(self.user, project) if project else None
        if not _checking.acquire(blocking=False):
            raise Refused("Someone else is checking this server. Try again in a minute.")
        try:
            outside = _check_outside(self.user, climb)
        finally:
            _checking.release()
        return Response({"version": __version__, "findings": list(map(asdict, [*health.findings(), *outside]))})


def _check_outside(user: User, climb: Climb | None) -> list[Finding]:
    """Run the external checks in a subprocess, so that the providers' SDKs do not stay in the web server's memory."""
    command = python_module("autolab.site", "checkup", str(user.pk), climb.id if climb else "")
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=TIMEOUT_S, check=True, cwd=settings.DATA_DIR)
    except subprocess.SubprocessError:
        logger.exception("The checkup failed.")
        return [Finding.failed("model and search", "Checking them failed.", "The server's log says why.")]
    return [Finding(**fields) for fields in json.loads(done.stdout)]


urlpatterns = [path("api/v1/checkup/", Checkup.as_view())]
