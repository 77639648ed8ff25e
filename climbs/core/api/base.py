"""Base classes and helpers for the API's views and serializers."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from autolab.climbs.core import access
from autolab.climbs.core.api import refusals
from autolab.climbs.models import Climb, User
from autolab.common.dollars import parse_dollars
from autolab.common.errors import Refused


class Shape(serializers.Serializer[Any]):
    """A serializer for a request or response that has no model."""


class Finite(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not math.isfinite(value):
            self.fail("invalid")
        return value


class Dollars(Finite):
    """An amount of money: a number in JSON, and a Decimal in the database."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            value = parse_dollars(str(data))
        except ValueError as error:
            raise serializers.ValidationError("Give an amount in dollars, such as 5 or 12.50.") from error
        if value < 0:
            raise serializers.ValidationError("An amount in dollars cannot be negative.")
        if value >= 10**8:
            raise serializers.ValidationError("The most is $99,999,999.")
        return Decimal(f"{value:.6f}")


class PageSerializer(Shape):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=50)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


def page_of(rows: QuerySet[Any], request: Request) -> QuerySet[Any]:
    page: dict[str, int] = validated(PageSerializer, request.query_params)
    return rows[page["offset"] : page["offset"] + page["limit"]]


def validated(serializer: type[serializers.BaseSerializer[Any]], data: Any, *, partial: bool = False) -> dict[str, Any]:
    instance = serializer(data=data, partial=partial)
    if not instance.is_valid():
        raise serializers.ValidationError(refusals.reworded(instance, data))
    return dict(instance.validated_data)


def body_size(request: Request) -> int:
    size = request.META.get("CONTENT_LENGTH") or ""
    if not size.isdigit():
        raise Refused("This request needs a Content-Length.")
    return int(size)


def body_chunks(request: Request) -> Iterator[bytes]:
    while request.stream and (chunk := request.stream.read(1024**2)):
        yield chunk


def public_url(context: Mapping[str, Any], path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else str(context["request"].build_absolute_uri(path))


class PersonView(APIView):
    @property
    def user(self) -> User:
        assert isinstance(self.request.user, User)
        return self.request.user

    @property
    def context(self) -> dict[str, Request]:
        return {"request": self.request}


class ClimbView(PersonView):
    """A route under one climb. Non-members get a 404 before the request is validated."""

    @cached_property
    def climb(self) -> Climb:
        return access.climb_for(self.user, f"{self.kwargs['owner']}/{self.kwargs['slug']}")

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        _ = self.climb


def command_field(source: str) -> serializers.CharField:
    return serializers.CharField(source=source, required=False, allow_blank=True, max_length=10_000)
