"""Bearer token authentication, and the permissions that separate users' routes from nodes' routes."""

import base64
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, permissions
from rest_framework.request import Request

from autolab.climbs.models import Token, User


def digest_in_header(header: str) -> str:
    """The digest of the token in an Authorization header. It may be a Basic password, which is what plain git sends."""
    scheme, _, secret = header.partition(" ")
    if scheme.lower() == "basic":
        try:
            secret = base64.b64decode(secret).decode().partition(":")[2]
        except ValueError:
            return ""
    return Token.digest_of(secret.strip()) if scheme.lower() in ("basic", "bearer") else ""


def token_from_header(header: str) -> Token | None:
    if not (digest := digest_in_header(header)):
        return None
    tokens = Token.objects.filter(user__is_active=True).exclude(kind=Token.Kind.SIGN_IN)
    return next(iter(tokens.select_related("user", "node").filter(digest=digest).order_by()), None)


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        header = request.headers.get("Authorization")
        if not header:
            return None
        token = token_from_header(header)
        if token is None:
            raise exceptions.AuthenticationFailed("The server does not accept this token. Run `autolab login`.")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def _is_node(request: Request) -> bool:
    return isinstance(request.auth, Token) and request.auth.node is not None


class IsPerson(permissions.BasePermission):
    message = "A node's token can only do a node's work."

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.user.is_authenticated and not _is_node(request)


class IsNode(permissions.BasePermission):
    message = "Only a node can do this. Run `autolab serve`."

    def has_permission(self, request: Request, view: Any) -> bool:
        return _is_node(request)
