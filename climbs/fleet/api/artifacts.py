"""Listing and downloading the files that runs produced."""

from pathlib import PurePosixPath

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView
from autolab.climbs.core.errors import Missing
from autolab.climbs.fleet.queries.runs import artifacts_of
from autolab.climbs.models import Artifact


class ArtifactSerializer(serializers.ModelSerializer[Artifact]):
    class Meta:
        model = Artifact
        fields = ["id", "run", "path", "size_bytes"]


class JobArtifacts(ClimbView):
    @extend_schema(responses=ArtifactSerializer(many=True))
    def get(self, request: Request, job: str, **_: str) -> Response:
        return Response(ArtifactSerializer(artifacts_of(access.job_for(self.climb, job).runs.all()), many=True).data)


class RunArtifacts(ClimbView):
    @extend_schema(responses=ArtifactSerializer(many=True))
    def get(self, request: Request, run: str, **_: str) -> Response:
        runs = self.climb.runs.filter(pk=access.run_for(self.climb, run).pk)
        return Response(ArtifactSerializer(artifacts_of(runs), many=True).data)


class ArtifactFile(ClimbView):
    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, artifact: str, **_: str) -> FileResponse:
        """Download an artifact. It is never shown inline, because a run could have written anything, such as HTML."""
        found = access.by_prefix(artifacts_of(self.climb.runs.all()), artifact, "artifact", "autolab artifacts ID")
        try:
            file, name = found.file.open("rb"), PurePosixPath(found.path).name
        except FileNotFoundError as error:
            raise Missing("That file is no longer on the server.") from error
        return FileResponse(file, as_attachment=True, filename=name, content_type="application/octet-stream")
