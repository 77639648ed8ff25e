import ipaddress
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client, RequestFactory

from autolab.site.models import SignInAttempt
from autolab.site.sign_in import WINDOW, address_of
from tests.support.lab import client_with, ok, refusal

RIGHT = "correct horse"


@pytest.fixture(autouse=True)
def _password(owner):
    owner.set_password(RIGHT)
    owner.is_staff = True
    owner.save()


def sign_in(password, name="owner", route="/api/v1/login/", address="127.0.0.9", **headers):
    client = Client(SERVER_NAME="localhost", REMOTE_ADDR=address, headers=headers)
    encoding = {"content_type": "application/json"} if route.startswith("/api/") else {}
    return client.post(route, {"username": name, "password": password}, **encoding)


def test_a_password_buys_a_token():
    assert ok(client_with(ok(sign_in(RIGHT))["token"]).get("/api/v1/me/"))["username"] == "owner"


@pytest.mark.parametrize("route", ["/api/v1/login/", "/sign-in/", "/admin/login/"])
def test_ten_wrong_passwords_at_one_door_close_all_three_for_a_while(route):
    assert 429 not in [sign_in("guess", route=route).status_code for _ in range(10)]
    for door in ("/sign-in/", "/admin/login/", "/api/v1/login/"):
        closed = sign_in(RIGHT, route=door)
        assert (closed.status_code, b"Try again in 5 minutes" in closed.content) == (429, True)
    assert 0 < int(closed["Retry-After"]) <= 300
    SignInAttempt.objects.update(at=F("at") - WINDOW - timedelta(seconds=1))
    assert ok(sign_in(RIGHT))["token"]
    assert not SignInAttempt.objects.exists()


def test_a_guesser_locks_out_neither_the_owner_elsewhere_nor_gains_by_forging_an_address():
    answers = [sign_in("guess", **{"X-Forwarded-For": f"192.0.2.{number}"}).status_code for number in range(12)]
    assert answers == [400] * 10 + [429] * 2
    assert ok(sign_in(RIGHT, address="127.0.0.10"))["token"]


def test_guesses_spread_over_many_names_or_many_addresses_are_limited_too():
    assert [sign_in("guess", name=f"user{number}").status_code for number in range(31)] == [400] * 30 + [429]
    assert [sign_in("guess", address=f"127.0.1.{number}").status_code for number in range(51)] == [400] * 50 + [429]


def test_signing_in_to_ones_own_account_does_not_wipe_out_guesses_at_another(outsider):
    outsider.set_password("mine")
    outsider.save()
    for _ in range(10):
        sign_in("guess")
    ok(sign_in("mine", name="outsider"))
    assert "Too many" in refusal(sign_in("guess"), 429)


def test_a_password_typed_as_the_name_is_not_stored():
    sign_in("owner", name=RIGHT)
    assert RIGHT not in str(SignInAttempt.objects.values().get())


@pytest.mark.parametrize(
    ("peer", "forwarded", "address"),
    [
        ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
        ("127.0.0.1", "203.0.113.5, 198.51.100.7", "198.51.100.7"),
        ("::ffff:127.0.0.1", "198.51.100.7, 127.0.0.2", "198.51.100.7"),
        ("127.0.0.1", "nonsense", "127.0.0.1"),
        ("2001:db8::1:2", "", "2001:db8::/64"),
    ],
)
def test_only_a_trusted_proxy_can_say_where_a_request_came_from(settings, peer, forwarded, address):
    settings.TRUSTED_PROXIES = [ipaddress.ip_network("127.0.0.0/8")]
    assert address_of(RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == address
