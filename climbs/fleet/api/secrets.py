"""The routes for a climb's secrets. They return names, but never values."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, validated
from autolab.climbs.fleet.actions import secrets
from autolab.climbs.models import Secret


class SecretSerializer(serializers.ModelSerializer[Secret]):
    value = serializers.CharField(write_only=True, trim_whitespace=False)

    class Meta:
        model = Secret
        fields = ["name", "value", "set_at"]
        read_only_fields = ["name", "set_at"]


class Secrets(ClimbView):
    @extend_schema(responses=SecretSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(SecretSerializer(self.climb.secrets.all(), many=True).data)


class SecretDetail(ClimbView):
    @extend_schema(request=SecretSerializer, responses=SecretSerializer)
    def put(self, request: Request, secret: str, **_: str) -> Response:
        stored = secrets.put(self.user, self.climb, secret, **validated(SecretSerializer, request.data))
        return Response(SecretSerializer(stored).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, secret: str, **_: str) -> Response:
        secrets.remove(self.user, self.climb, secret)
        return Response(status=204)
