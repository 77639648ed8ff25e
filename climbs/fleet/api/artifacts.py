"""Listing and downloading the files that runs produced."""

import re
from pathlib import PurePosixPath

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.climbs.core.errors import Missing
from autolab.climbs.fleet.queries.kept_files import artifacts_of_main
from autolab.climbs.fleet.queries.runs import artifacts_of
from autolab.climbs.models import Artifact, Run


class ArtifactSerializer(serializers.ModelSerializer[Artifact]):
    note = serializers.CharField(source="whereabouts", help_text="Why it cannot be downloaded, unless it can.")

    class Meta:
        model = Artifact
        fields = ["id", "run", "path", "size_bytes", "place", "note"]


class ArtifactQuerySerializer(Shape):
    wherever = serializers.BooleanField(default=False, help_text="Include files that are on a node, or were dropped.")


_listing = extend_schema(parameters=[ArtifactQuerySerializer], responses=ArtifactSerializer(many=True))


def _list(runs: QuerySet[Run], request: Request) -> Response:
    found = artifacts_of(runs, **validated(ArtifactQuerySerializer, request.query_params))
    return Response(ArtifactSerializer(found, many=True).data)


class JobArtifacts(ClimbView):
    @_listing
    def get(self, request: Request, job: str, **_: str) -> Response:
        return _list(access.job_for(self.climb, job).runs.all(), request)


class RunArtifacts(ClimbView):
    @_listing
    def get(self, request: Request, run: str, **_: str) -> Response:
        return _list(self.climb.runs.filter(pk=access.run_for(self.climb, run).pk), request)


class MainArtifacts(ClimbView):
    @extend_schema(responses=ArtifactSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """The files of one run of main, wherever they are. With `--keep`, it is the run whose large files are kept."""
        return Response(ArtifactSerializer(artifacts_of_main(self.climb), many=True).data)


class ArtifactFile(ClimbView):
    @extend_schema(responses={(status, "application/octet-stream"): OpenApiTypes.BINARY for status in (200, 206)})
    def get(self, request: Request, artifact: str, **_: str) -> FileResponse:
        """Download an artifact, or with `Range: bytes=N-` the rest of one.

        It is never shown inline, because a run could have written anything, such as HTML.
        """
        known = artifacts_of(self.climb.runs.all(), wherever=True)
        found = access.by_prefix(known, artifact, "artifact", "autolab artifacts ID")
        if found.whereabouts:
            raise Missing(f"{found.path} is not on the server. {found.whereabouts}")
        try:
            file, name = found.file.open("rb"), PurePosixPath(found.path).name
        except FileNotFoundError as error:
            raise Missing("That file is no longer on the server.") from error
        asked = re.fullmatch(r"bytes=(\d{1,18})-", request.headers.get("Range", ""))
        start = file.seek(int(asked[1])) if asked and int(asked[1]) < found.size_bytes else 0
        response = FileResponse(file, as_attachment=True, filename=name, content_type="application/octet-stream")
        response.block_size, response["Accept-Ranges"] = 1024**2, "bytes"
        if start:
            response.status_code = 206
            response["Content-Range"] = f"bytes {start}-{found.size_bytes - 1}/{found.size_bytes}"
        return response
