"""The routes by which a node learns what to do with the large outputs that it holds, and sends main's."""

from collections import deque

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import Shape, body_chunks, validated
from autolab.climbs.fleet.actions import kept_files
from autolab.climbs.fleet.api.node_protocol import NodeView
from autolab.common.protocol import UPLOAD_CHUNK_BYTES


class HeldSerializer(Shape):
    held = serializers.ListField(child=serializers.CharField(max_length=100), max_length=900, help_text="RUN.ATTEMPT")
    budget_bytes = serializers.IntegerField(min_value=0, max_value=2**62)


class FileToSendSerializer(Shape):
    id = serializers.CharField()
    folder = serializers.CharField()
    path = serializers.CharField()
    offset = serializers.IntegerField(help_text="How much of it the server has.")


class KeepingOrdersSerializer(Shape):
    delete = serializers.ListField(child=serializers.CharField())
    send = FileToSendSerializer(many=True)


class PieceSerializer(Shape):
    offset = serializers.IntegerField(min_value=0)


class ProgressSerializer(PieceSerializer):
    is_done = serializers.BooleanField()


class Review(NodeView):
    @extend_schema(operation_id="node_kept_review", request=HeldSerializer, responses=KeepingOrdersSerializer)
    def post(self, request: Request) -> Response:
        return Response(
            KeepingOrdersSerializer(kept_files.review(self.node, **validated(HeldSerializer, request.data))).data
        )


class Piece(NodeView):
    max_body_bytes = UPLOAD_CHUNK_BYTES

    @extend_schema(
        parameters=[PieceSerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=ProgressSerializer,
    )
    def post(self, request: Request, artifact: str) -> Response:
        """Add a piece to a file. The reply says where the next should start."""
        offset, chunks = validated(PieceSerializer, request.query_params)["offset"], body_chunks(request)
        try:
            offset, is_done = kept_files.receive(self.node, artifact, offset, chunks)
        finally:
            deque(chunks, maxlen=0)  # Drain the body, or the client would see a reset instead of the reply.
        return Response({"offset": offset, "is_done": is_done})


urlpatterns = [path("kept/", Review.as_view()), path("kept/<slug:artifact>/", Piece.as_view())]
