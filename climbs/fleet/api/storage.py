"""The route that shows how much of the server's disk a user's climbs take."""

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import storage
from autolab.climbs.core.api.base import PersonView, Shape
from autolab.climbs.models import Storage


class ClimbStorageSerializer(serializers.ModelSerializer[Storage]):
    project = serializers.CharField(source="climb")

    class Meta:
        model = Storage
        fields = ["project", "code_bytes", "log_bytes", "artifact_bytes", "measured_at"]


class StorageUseSerializer(Shape):
    used_bytes = serializers.IntegerField()
    limit_bytes = serializers.IntegerField(allow_null=True)
    expire_after_days = serializers.IntegerField(allow_null=True, help_text="Of logs and artifacts. Unset: never.")
    climbs = ClimbStorageSerializer(many=True, help_text="The largest first.")


class StorageUse(PersonView):
    @extend_schema(responses=StorageUseSerializer)
    def get(self, request: Request) -> Response:
        rows = Storage.objects.filter(climb__owner=self.user).select_related("climb__owner")
        use = {
            "used_bytes": storage.used_bytes(self.user),
            "limit_bytes": storage.limit_bytes(),
            "expire_after_days": settings.EXPIRE_AFTER_DAYS,
            "climbs": sorted(rows, key=lambda row: -row.total_bytes),
        }
        return Response(StorageUseSerializer(use).data)
