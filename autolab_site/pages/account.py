"""A person's own account, and for a site admin everyone's."""

import time
from decimal import Decimal

from django.contrib.auth import authenticate, update_session_auth_hash
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.http import HttpResponse

from autolab.climbs.accounts.actions import accounts, identities, invitations
from autolab.climbs.accounts.api.accounts import CreditSerializer, TokenSerializer
from autolab.climbs.billing.actions import keys, spending
from autolab.climbs.billing.api import KeySerializer
from autolab.climbs.core import access, storage
from autolab.climbs.core.api.base import public_url, validated
from autolab.climbs.core.totals import model_cost_usd
from autolab.climbs.models import Climb, Invitation, ProviderKey, Storage, Token, User
from autolab.common.errors import Refused
from autolab.common.keys import KEY_VARIABLES
from autolab.site.pages.base import Page
from autolab.site.pages.login import LINK_USED_AT, new_password
from autolab.site.sso import views as sso

LINK_PROVES_S = 15 * 60


class Profile(Page):
    template, section = "account/profile.html", "account"

    def spent_usd(self) -> Decimal:
        return model_cost_usd(self.user)

    def storage(self) -> dict[str, int | None]:
        return {"used": storage.used_bytes(self.user), "limit": storage.limit_bytes()}

    @property
    def needs_old_password(self) -> bool:
        """The old password is not needed just after signing in by link, so that a forgotten one can be reset."""
        is_fresh = time.time() - self.request.session.get(LINK_USED_AT, 0) < LINK_PROVES_S
        return self.user.has_usable_password() and not is_fresh

    def connection_key(self) -> str:
        return sso.connection_key(self.request)

    def do_disconnect(self) -> None:
        identities.disconnect(self.user, self.field("identity"))
        if not (self.user.has_usable_password() or self.user.identities.exists()):
            advice = "To keep it, set a password or connect a sign-in before you sign out."
            self.warn(f"Single sign-on no longer leads to {self.user}, which has no password. {advice}")

    def do_set_password(self) -> None:
        old = self.field("old")
        if self.needs_old_password and not authenticate(self.request, username=self.user.username, password=old):
            raise Refused("That is not your present password. If you forgot it, come in by `autolab open`.")
        accounts.set_password(self.user, new_password(self.request))
        update_session_auth_hash(self.request, self.user)
        self.say("Your password is set, and your other browsers are signed out.")


class Tokens(Page):
    template, section = "account/tokens.html", "tokens"

    def tokens(self) -> QuerySet[Token]:
        return self.user.tokens.filter(kind=Token.Kind.PERSONAL)

    def do_create(self) -> HttpResponse:
        _, secret = accounts.issue_token(self.user, validated(TokenSerializer, self.typed("name"))["name"])
        return self.show(secret=secret)

    def do_revoke(self) -> None:
        accounts.revoke(access.token_for(self.user, self.field("token")))


class KeyForms(Page):
    """For parts/keys.html. Under a climb, that climb's own keys. Elsewhere, the person's."""

    providers = list(KEY_VARIABLES)

    @property
    def _key_climb(self) -> Climb | None:
        return getattr(self, "climb", None)

    def keys(self) -> QuerySet[ProviderKey]:
        return keys.keys_of(self.user, self._key_climb)

    def do_add_key(self) -> None:
        key = validated(KeySerializer, self.typed("key"))["key"]
        self.say(f"Saved the {keys.add(self.user, self._key_climb, self.field('provider'), key)}.")

    def do_remove_key(self) -> None:
        keys.remove(self.user, self._key_climb, self.field("provider"))


class Keys(KeyForms):
    template, section = "account/keys.html", "keys"


class People(Page):
    template, section = "account/people.html", "people"

    def admit(self) -> None:
        super().admit()
        access.require_site_admin(self.user)

    def people(self) -> QuerySet[User]:
        stored = Storage.objects.filter(climb__owner=OuterRef("pk")).values("climb__owner")
        return User.objects.annotate(
            spent_usd=Sum("model_calls__cost_usd"),
            stored_bytes=Subquery(stored.annotate(total=storage.TOTAL).values("total")),
        ).order_by("username")

    def invitations(self) -> QuerySet[Invitation]:
        return invitations.open_invitations()

    def do_invite(self) -> HttpResponse:
        path = invitations.invite(self.user, self.field("note"))
        return self.show(link=public_url({"request": self.request}, path))

    def do_withdraw(self) -> None:
        for invitation in Invitation.objects.filter(pk=self.field("invitation")):
            invitations.withdraw(self.user, invitation)

    def do_set_credit(self) -> None:
        given = {"credit_usd": self.field("credit_usd").strip() or None}
        user = spending.set_credit(self.user, self.field("username"), **validated(CreditSerializer, given))
        self.say(f"Set the credit of {user}.")
