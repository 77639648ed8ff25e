"""The routes that users and launchers call for pools of borrowed and rented machines."""

from dataclasses import asdict

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Dollars, Finite, Shape, validated
from autolab.climbs.fleet.actions import pools
from autolab.climbs.fleet.queries.pools import pools_of
from autolab.climbs.models import Pool
from autolab.climbs.models.fields import choices
from autolab.common.protocol import ProviderState

MAX_MACHINES = 256


class RentedMachineSerializer(Shape):
    name = serializers.CharField(help_text="The machine's name at the provider.")
    node = serializers.CharField(source="node_name")
    state = serializers.CharField(help_text="launching, pending, starting, serving, releasing or gone.")
    reason = serializers.CharField()
    paid_s = serializers.FloatField()
    cost_usd = Dollars()
    created_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField(allow_null=True)


class TermsSerializer(Shape):
    name = serializers.RegexField(r"\A[A-Za-z0-9][A-Za-z0-9_-]*\Z", max_length=40)
    provider = serializers.ChoiceField(Pool.Provider.choices)
    max_machines = serializers.IntegerField(min_value=1, max_value=MAX_MACHINES)
    price_usd = Dollars(help_text="The price of one machine for one hour.")
    idle_s = serializers.IntegerField(min_value=1, max_value=7 * 24 * 3600)
    labels = serializers.ListField(child=serializers.CharField(max_length=100), max_length=99, default=list)

    def validate_price_usd(self, price_usd: float) -> float:
        if price_usd > 10_000:
            raise serializers.ValidationError("Give the price of one machine for one hour, up to 10,000.")
        return price_usd


class PoolSerializer(TermsSerializer):
    id = serializers.CharField()
    owner = serializers.CharField(source="owner.username")
    state = serializers.CharField(help_text="online, failing, offline or stopped.")
    problem = serializers.SerializerMethodField()
    cost_usd = Dollars()
    machines = RentedMachineSerializer(many=True, source="shown")

    def get_problem(self, pool: Pool) -> str:
        return pool.problem or pool.failure


class OfferSerializer(TermsSerializer):
    launcher = serializers.CharField(max_length=64)


class OfferedSerializer(Shape):
    id = serializers.CharField()
    prefix = serializers.CharField(help_text="The prefix of the pool's machine names.")


class SightingSerializer(Shape):
    name = serializers.RegexField(r"\Aautolab-[0-9a-f]{8}-[0-9a-f]{8}\Z")
    state = serializers.ChoiceField(choices(ProviderState))
    reason = serializers.CharField(max_length=1000, allow_blank=True, default="")
    age_s = Finite(min_value=0, max_value=10**8, default=0)


class NewsSerializer(Shape):
    launcher = serializers.CharField(max_length=64)
    sightings = serializers.ListField(child=SightingSerializer(), max_length=4 * MAX_MACHINES, default=list)
    problem = serializers.CharField(max_length=1000, allow_blank=True, default="")


class LaunchSerializer(Shape):
    name, node, join_token = serializers.CharField(), serializers.CharField(), serializers.CharField()


class OrdersSerializer(Shape):
    launch = LaunchSerializer(many=True, help_text="Machines to launch. Each is listed in only one response.")
    keep = serializers.ListField(child=serializers.CharField(), help_text="Shut down the pool's other machines.")
    release = serializers.ListField(child=serializers.CharField(), help_text="Released machines that may still exist.")
    is_open = serializers.BooleanField()


class StopPoolSerializer(Shape):
    now = serializers.BooleanField(default=False)


class Pools(ClimbView):
    @extend_schema(responses=PoolSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(PoolSerializer(pools_of(self.climb), many=True).data)

    @extend_schema(request=OfferSerializer, responses={201: OfferedSerializer})
    def post(self, request: Request, **_: str) -> Response:
        pool = pools.offer(self.user, self.climb, **validated(OfferSerializer, request.data))
        return Response(OfferedSerializer(pool).data, status=201)


class PoolView(ClimbView):
    @property
    def pool(self) -> Pool:
        return access.by_prefix(self.climb.pools.all(), self.kwargs["pool"], "pool", "autolab compute")


class Exchange(PoolView):
    @extend_schema(request=NewsSerializer, responses=OrdersSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Report the machine states that the launcher saw, and get the machines to launch, keep and release."""
        return Response(asdict(pools.exchange(self.user, self.pool, **validated(NewsSerializer, request.data))))


class StopPool(PoolView):
    @extend_schema(request=StopPoolSerializer, responses={204: None})
    def post(self, request: Request, **_: str) -> Response:
        pools.stop(self.user, self.pool, **validated(StopPoolSerializer, request.data))
        return Response(status=204)


urlpatterns = [
    path("pools/", Pools.as_view()),
    path("pools/<str:pool>/exchange/", Exchange.as_view()),
    path("pools/<str:pool>/stop/", StopPool.as_view()),
]
