"""Logging the command line in through a browser."""

from urllib.parse import urlencode

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from autolab.climbs.accounts.actions import approvals
from autolab.climbs.core.api.base import Shape, public_url, validated


class ApprovalRequestSerializer(Shape):
    secret = serializers.CharField(min_length=32, max_length=200, help_text="Random, and the same for every poll.")
    name = serializers.CharField(max_length=100, default="login", help_text="What to call the token.")


class ApprovalSerializer(Shape):
    code = serializers.CharField()
    url = serializers.CharField(help_text="The page where the user approves the login.")
    token = serializers.CharField(allow_null=True, help_text="Null until the login is approved.")


class Approvals(APIView):
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(request=ApprovalRequestSerializer, responses=ApprovalSerializer)
    def post(self, request: Request) -> Response:
        """Request a token. Poll this route until the user has approved or denied the login in a browser."""
        fields = validated(ApprovalRequestSerializer, request.data)
        code = approvals.code_of(fields["secret"])
        url = public_url({"request": request}, f"/approve/{code}/?{urlencode({'name': fields['name']})}")
        return Response({"code": code, "url": url, "token": approvals.collect(**fields)})


urlpatterns = [path("login/approval/", Approvals.as_view())]
