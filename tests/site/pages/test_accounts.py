"""Passwords, tokens, invitations, and approving the command line."""

import re

import pytest
from django.db import IntegrityError
from django.utils import timezone

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core import storage
from autolab.climbs.models import Approval, Invitation, User
from autolab.climbs.settings.actions import climbs
from autolab.site import local_accounts
from tests.support.lab import client_with, ok, refusal
from tests.support.pages import Visitor, said

PASSWORD = {"password": "correct horse", "again": "correct horse"}


@pytest.fixture
def root(data_dir):
    return Visitor(accounts.add_user("root", site_admin=True))


def invitation_from(root):
    return re.search(r"/invitation/[\w-]+/", said(root.fill("/account/people/", "invite")))[0]


def test_a_password_takes_the_old_one_to_change_unless_one_came_by_a_link(owner):
    here, elsewhere = Visitor(owner), Visitor(owner)
    assert "too short" in said(here.fill("/account/", "set_password", password="abc", again="abc"), 400)
    said(here.fill("/account/", "set_password", **PASSWORD))
    assert elsewhere.get("/account/").status_code == 302
    other = {"password": "battery staple", "again": "battery staple"}
    assert "not your present password" in said(here.fill("/account/", "set_password", old="guess", **other), 400)
    elsewhere.get(accounts.issue_sign_in_path(owner))
    said(elsewhere.fill("/account/", "set_password", **other))
    assert User.objects.get().check_password("battery staple")


def test_the_first_admin_gets_a_link_even_where_no_login_can_be_saved(data_dir, tmp_path, monkeypatch):
    (tmp_path / "no folder").touch()
    monkeypatch.setenv("AUTOLAB_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "no folder"))
    first, second = (local_accounts.log_this_machine_in("http://localhost") for _ in range(2))
    assert ("CLI" in first, second) == (False, "")
    assert Visitor().get(first.rpartition("http://localhost")[2])["Location"] == "/"


def test_a_token_is_shown_once_and_can_be_revoked(owner):
    visitor = Visitor(owner)
    token = re.search(r"autolab_[\w-]+", said(visitor.fill("/account/tokens/", "create", name="laptop")))[0]
    assert ok(client_with(token).get("/api/v1/me/"))["username"] == "owner"
    assert token not in visitor.text("/account/tokens/")
    visitor.fill("/account/tokens/", "revoke")
    assert client_with(token).get("/api/v1/me/").status_code == 401


def test_credit_is_set_by_a_site_admin_and_shown_to_its_holder(root, owner):
    said(root.send("/account/people/", "set_credit", username="owner", credit_usd="12.5"))
    assert "$0.00 of $12.50 credit" in Visitor(owner).text("/account/")


def test_a_site_admin_sees_what_each_person_stores(root, owner):
    for name, megabytes in (("One", 1), ("Two", 2)):
        climb = climbs.create(owner, {"name": name, "objective": "Less.", "metric": "loss", "direction": "minimize"})
        storage.add(climb.id, "log_bytes", megabytes * 1024**2)
    assert "owner$0.00 spent, 3 MB stored" in root.text("/account/people/")


def test_an_invitation_makes_one_ordinary_account_and_a_refusal_does_not_spend_it(root):
    link, guest = invitation_from(root), Visitor()
    assert "already exists" in said(guest.fill(link, "accept", username="root", **PASSWORD), 400)
    assert "too short" in said(guest.fill(link, "accept", username="guest", password="a", again="a"), 400)
    assert "No climbs yet" in said(guest.fill(link, "accept", username="guest", **PASSWORD))
    assert list(User.objects.filter(is_superuser=False).values_list("username", flat=True)) == ["guest"]
    assert "already used" in said(Visitor().get(link), 404)


@pytest.mark.parametrize(
    "end",
    [
        lambda root: root.fill("/account/people/", "withdraw"),
        lambda _: Invitation.objects.update(expires_at=timezone.now()),
        lambda _: User.objects.update(is_active=False),
    ],
    ids=["withdrawn", "expired", "its author locked"],
)
def test_an_invitation_ends(root, end):
    link = invitation_from(root)
    end(root)
    assert Visitor().send(link, "accept", username="guest", **PASSWORD).status_code == 404


def ask(secret="s" * 32):
    return Visitor().client.post("/api/v1/login/approval/", {"secret": secret, "name": "laptop"}, "application/json")


def approval_page():
    return ok(ask())["url"].removeprefix("http://localhost")


def test_an_approved_login_gives_one_token_to_whoever_has_the_secret(owner, outsider):
    page = approval_page()
    assert ok(ask())["code"] in Visitor(owner).text(page)
    assert (ok(ask())["token"], Approval.objects.count()) == (None, 0)
    said(Visitor(owner).fill(page, "approve"))
    assert "Someone else" in said(Visitor(outsider).fill(page, "approve"), 400)
    assert ok(ask("t" * 32))["token"] is None
    assert ok(client_with(ok(ask())["token"]).get("/api/v1/me/"))["username"] == "owner"
    assert (ok(ask())["token"], owner.tokens.get().name) == (None, "laptop")


def test_a_login_that_is_denied_or_not_collected_in_time_gives_none(owner):
    Visitor(owner).fill(approval_page(), "approve")
    Approval.objects.update(expires_at=timezone.now())
    Visitor(owner).fill(approval_page(), "deny")
    assert ("denied" in refusal(ask()), owner.tokens.count()) == (True, 0)


@pytest.mark.parametrize("is_collected", [True, False])
def test_denying_after_approving_leaves_the_machine_no_token(owner, is_collected):
    visitor, path = Visitor(owner), approval_page()
    before = visitor.page(path)
    assert "Approved" in said(visitor.fill(path, "approve", before))
    if is_collected:
        assert ok(ask())["token"]
        Approval.objects.update(expires_at=timezone.now())
    assert "Denied" in said(visitor.fill(path, "deny", before))
    assert (owner.tokens.count(), "denied" in refusal(ask())) == (0, True)
    assert "Denied" in said(visitor.fill(path, "approve", before))
    assert "You denied this login" in said(visitor.send(path, "approve"), 400)


def test_user_names_differ_in_more_than_case(root):
    refused = Visitor().fill(invitation_from(root), "accept", username="Root", **PASSWORD)
    assert "The user root already exists, and names must differ in more than letter case" in said(refused, 400)
    with pytest.raises(IntegrityError):
        User.objects.create(username="ROOT")


@pytest.mark.parametrize(
    ("password", "why"),
    [(" " * 8, "too short"), ("a      b", "too short"), ("password", "too common"), ("owner123", "too similar")],
)
def test_a_password_that_is_none_is_refused(owner, password, why):
    assert why in said(Visitor(owner).fill("/account/", "set_password", password=password, again=password), 400)
