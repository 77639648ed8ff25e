"""Single sign-on's settings and rules. tests/system/test_sso.py signs in."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.accounts.actions import accounts, identities
from autolab.common.errors import Refused
from autolab.site.sso import providers, rules
from autolab.site.sso.checkup import check_providers
from tests.support.github import CLIENT_ID, SECRET, GitHub
from tests.support.pages import Visitor, said
from tests.support.proxy import LoopbackServer, QuietHandler

OIDC = providers.Provider("oidc", "The lab", "https://id.test", "client", "secret", ("lab.test",))
SET_UP = {"URL": "https://id.test/", "CLIENT_ID": "client", "CLIENT_SECRET": "secret", "DOMAINS": "@Lab.test, b.test"}


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"DOMAINS": ""}, "also needs AUTOLAB_OIDC_DOMAINS"),
        ({"DOMAINS": "*"}, "whole names"),
        ({"DOMAINS": ","}, "whole names"),
        ({"URL": "http://id.test"}, "Write it as https"),
        ({"URL": "id.test"}, "Write it as https"),
    ],
)
def test_a_provider_needs_tls_and_named_domains(monkeypatch, change, told):
    for name, value in SET_UP.items():
        monkeypatch.setenv(f"AUTOLAB_OIDC_{name}", value)
    assert providers.from_environment() == {"oidc": replace(OIDC, name="id.test", allowed=("lab.test", "b.test"))}
    for name, value in change.items():
        monkeypatch.setenv(f"AUTOLAB_OIDC_{name}", value)
    with pytest.raises(Refused, match=told):
        providers.from_environment()


@given(
    st.lists(st.sampled_from(["lab", ".test", "LAB.TEST", "@", ".", "x", " "]), max_size=4),
    st.sampled_from([True, "true", False, "false", None]),
)
def test_only_a_verified_address_in_exactly_that_domain_is_admitted(pieces, verified):
    claims = {"sub": "1", "email": f"a@{''.join(pieces)}", "email_verified": verified}
    if pieces in (["lab", ".test"], ["LAB.TEST"]) and verified in (True, "true"):
        assert rules.admitted_email(OIDC, claims, {"sub": "1"}) == claims["email"]
    else:
        with pytest.raises(Refused):
            rules.admitted_email(OIDC, claims, {"sub": "1"})


@pytest.mark.parametrize(
    ("url", "id_token", "told"),
    [
        (OIDC.url, {"sub": "2", "email": "a@lab.test", "email_verified": True}, "did not prove"),
        (OIDC.url, {"sub": "1", "email_verified": True}, "has not verified"),
        (OIDC.url, {"sub": "1", "email": "a@other.test", "email_verified": True}, "not in a domain"),
        (rules.GOOGLE, {"sub": "1", "email": "a@lab.test", "email_verified": True}, "private Google account"),
    ],
)
def test_claims_that_do_not_belong_together_admit_nobody(url, id_token, told):
    with pytest.raises(Refused, match=told):
        rules.admitted_email(replace(OIDC, url=url), {"sub": "1", "email": "a@lab.test"}, id_token)


def test_any_address_makes_a_valid_name_that_is_free(owner):
    labels = ["OWNER@lab.test", "owner", "_é+x@lab.test", "名@lab.test", f"{'a' * 300}@lab.test"]
    names = [identities.user_for(identities.Person(OIDC.url, label[:20], label))[0].username for label in labels]
    assert names == ["owner-2", "owner-3", "x", "user", "a" * 50]


def test_a_new_account_gets_the_credit_that_the_server_sets(owner, settings):
    settings.NEW_USER_CREDIT_USD = 12.5
    newcomer, _ = identities.user_for(identities.Person(OIDC.url, "1", "new@lab.test"))
    users = [newcomer, accounts.add_user("root", site_admin=True), owner]
    assert [accounts.user_named(user.username).credit_usd for user in users] == [12.5, None, None]


def test_disconnecting_the_last_way_in_says_how_to_keep_the_account(db, settings):
    user, _ = identities.user_for(identities.Person(OIDC.url, "1", "new@lab.test"))
    identities.connect(user, identities.Person(OIDC.url, "2", "other@lab.test"))
    visitor, told = Visitor(user), []
    for identity in user.identities.all():
        told.append("no longer leads to new" in said(visitor.fill("/account/", "disconnect", identity=identity.pk)))
    assert told == [False, True]


def test_doctor_does_not_take_a_proxys_refusal_for_githubs_answer(settings):
    class Refusing(QuietHandler):
        def respond(self, body):
            self.answer(403, b"Blocked.")

    with LoopbackServer(Refusing) as proxy:
        settings.SSO_IS_ON, settings.SSO_PROVIDERS = True, {"github": replace(OIDC, id="github", url=proxy.url)}
        (found,) = check_providers()
    assert (found.status, "status 403, and not as a provider does" in found.detail) == ("failed", True)


def test_without_the_extra_nothing_is_offered_and_doctor_says_why(db, settings):
    settings.SSO_PROVIDERS = {"oidc": OIDC}
    assert ("Sign in with" in Visitor().text("/sign-in/"), Visitor().get("/sign-in/with/oidc/").status_code) == (
        False,
        404,
    )
    assert [(found.status, "sso extra" in found.advice) for found in check_providers()] == [("failed", True)]


def test_doctor_names_what_is_wrong_with_a_provider(settings):
    def told(**change):
        settings.SSO_IS_ON, settings.SSO_PROVIDERS = True, {"any": replace(right, **change)}
        (found,) = check_providers()
        return f"{found.status}: {found.detail}"

    with GitHub() as github:
        right = providers.Provider("github", "GitHub", github.url, CLIENT_ID, SECRET, ("lab",))
        assert told() == "ok: GitHub answers, for lab."
        assert told(secret="wrong") == "failed: GitHub does not accept this server as a client."
        assert told(allowed=("lab", "lba")) == "failed: GitHub has no organization lba."
        assert told(id="oidc") == f"failed: {github.url} is not an OpenID Connect provider."
    assert told() == f"failed: {github.url} cannot be reached."
