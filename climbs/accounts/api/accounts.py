"""Signing in, tokens, and an account's credit."""

from django.contrib.auth import authenticate
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.billing.actions import spending
from autolab.climbs.core import access
from autolab.climbs.core.api.base import Dollars, PersonView, Shape, public_url, validated
from autolab.climbs.core.totals import model_cost_usd
from autolab.climbs.models import Token, User
from autolab.common.errors import Refused


class UserSerializer(serializers.ModelSerializer[User]):
    site_admin = serializers.BooleanField(source="is_superuser")
    credit_usd = Dollars(allow_null=True)
    spent_usd = serializers.SerializerMethodField()

    class Meta:
        model = User
        fields = ["username", "site_admin", "credit_usd", "spent_usd"]

    def get_spent_usd(self, user: User) -> float:
        return float(model_cost_usd(user))


class TokenSerializer(serializers.ModelSerializer[Token]):
    class Meta:
        model = Token
        fields = ["id", "name", "created_at"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class LoginSerializer(Shape):
    username = serializers.CharField()
    password = serializers.CharField(trim_whitespace=False)
    name = serializers.CharField(max_length=100, default="login", help_text="What to call the token.")


class LinkSerializer(Shape):
    url = serializers.URLField()


def _new_token(user: User, name: str) -> Response:
    token, secret = accounts.issue_token(user, name)
    return Response({**TokenSerializer(token).data, "token": secret}, status=201)


class Login(APIView):
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(request=LoginSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        """Exchange a user name and password for a token."""
        fields = validated(LoginSerializer, request.data)
        user = authenticate(request._request, username=fields["username"], password=fields["password"])
        if user is None:
            raise Refused("That user name and password do not match. With a token, use `autolab login --token`.")
        return _new_token(user, fields["name"])


class Me(PersonView):
    @extend_schema(responses=UserSerializer)
    def get(self, request: Request) -> Response:
        return Response(UserSerializer(self.user).data)


class SignInLinks(PersonView):
    @extend_schema(request=None, responses={201: LinkSerializer})
    def post(self, request: Request) -> Response:
        """Create a single-use link that signs a browser in."""
        return Response({"url": public_url(self.context, accounts.issue_sign_in_path(self.user))}, status=201)


class Tokens(PersonView):
    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response(TokenSerializer(self.user.tokens.filter(kind=Token.Kind.PERSONAL), many=True).data)

    @extend_schema(request=TokenSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        return _new_token(self.user, validated(TokenSerializer, request.data)["name"])


class TokenDetail(PersonView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, token: str) -> Response:
        accounts.revoke(access.token_for(self.user, token))
        return Response(status=204)


class CreditSerializer(Shape):
    credit_usd = Dollars(allow_null=True)


class Credit(PersonView):
    @extend_schema(request=CreditSerializer, responses=UserSerializer)
    def put(self, request: Request, username: str) -> Response:
        user = spending.set_credit(self.user, username, **validated(CreditSerializer, request.data))
        return Response(UserSerializer(user).data)
