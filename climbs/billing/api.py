"""Spending, prices and provider keys."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.billing.actions import keys, spending
from autolab.climbs.billing.queries import breakdown
from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Dollars, PersonView, Shape, validated
from autolab.climbs.models import Climb, ProviderKey
from autolab.common.keys import split_model


class SpendingSerializer(Shape):
    step = serializers.CharField()
    model = serializers.CharField()
    calls = serializers.IntegerField()
    unpriced_calls = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cache_read_tokens = serializers.IntegerField()
    cache_write_tokens = serializers.IntegerField()
    cost_usd = Dollars(allow_null=True)


class PriceSerializer(Shape):
    """A model's prices, in dollars per million tokens."""

    model = serializers.CharField(max_length=200)
    input_usd = Dollars()
    output_usd = Dollars()
    cache_read_usd = Dollars(allow_null=True, default=None)
    cache_write_usd = Dollars(allow_null=True, default=None)

    def validate_model(self, model: str) -> str:
        split_model(model)
        return model


class KeySerializer(serializers.ModelSerializer[ProviderKey]):
    key = serializers.RegexField(r"\A[!-~]+\Z", write_only=True, max_length=2000)

    class Meta:
        model = ProviderKey
        fields = ["provider", "key", "created_at"]
        read_only_fields = ["provider", "created_at"]


class Spending(ClimbView):
    @extend_schema(responses=SpendingSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(SpendingSerializer(breakdown(self.climb), many=True).data)


class Prices(PersonView):
    @extend_schema(request=PriceSerializer, responses=PriceSerializer)
    def put(self, request: Request) -> Response:
        return Response(PriceSerializer(spending.set_price(self.user, **validated(PriceSerializer, request.data))).data)


class KeyView(PersonView):
    """Serves a climb's keys if the URL names a climb, and the user's personal keys otherwise."""

    @property
    def climb(self) -> Climb | None:
        return access.climb_for(self.user, "{owner}/{slug}".format(**self.kwargs)) if "slug" in self.kwargs else None


class Keys(KeyView):
    @extend_schema(responses=KeySerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(KeySerializer(keys.keys_of(self.user, self.climb), many=True).data)


class KeyDetail(KeyView):
    @extend_schema(request=KeySerializer, responses=KeySerializer)
    def put(self, request: Request, provider: str, **_: Any) -> Response:
        climb = self.climb
        return Response(
            KeySerializer(keys.add(self.user, climb, provider, **validated(KeySerializer, request.data))).data
        )

    @extend_schema(responses={204: None})
    def delete(self, request: Request, provider: str, **_: Any) -> Response:
        keys.remove(self.user, self.climb, provider)
        return Response(status=204)
