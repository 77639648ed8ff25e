"""The memory settings of an account and of a climb, over HTTP."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, PersonView, Shape, validated
from autolab.memory.facts import queries
from autolab.memory.facts.actions import switching
from autolab.memory.facts.models import Switches


class SwitchesSerializer(serializers.ModelSerializer[Switches]):
    class Meta:
        model = Switches
        exclude = ["user"]


class ClimbSwitchesSerializer(Shape):
    use_account_memory = serializers.BooleanField(help_text="For the whole climb. An admin sets it.")
    share = serializers.BooleanField(help_text="Whether your account's memory may enter this climb's shared prompts.")


class SwitchesView(PersonView):
    @extend_schema(responses=SwitchesSerializer)
    def get(self, request: Request) -> Response:
        return Response(SwitchesSerializer(queries.switches_of(self.user)).data)

    @extend_schema(request=SwitchesSerializer, responses=SwitchesSerializer)
    def patch(self, request: Request) -> Response:
        switching.set_switches(self.user, **validated(SwitchesSerializer, request.data, partial=True))
        return self.get(request)


class ClimbSwitchesView(ClimbView):
    @extend_schema(responses=ClimbSwitchesSerializer)
    def get(self, request: Request, **_: str) -> Response:
        uses, shares = queries.uses_account_memory(self.climb), queries.is_sharing(self.user, self.climb)
        return Response({"use_account_memory": uses, "share": shares})

    @extend_schema(request=ClimbSwitchesSerializer, responses=ClimbSwitchesSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        changes = validated(ClimbSwitchesSerializer, request.data, partial=True)
        if "use_account_memory" in changes:
            switching.use_account_memory(self.user, self.climb, is_on=changes["use_account_memory"])
        if "share" in changes:
            switching.share(self.user, self.climb, is_on=changes["share"])
        return self.get(request)
