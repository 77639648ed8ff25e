import errno
import re

import pytest
from django.db import OperationalError
from django.test import Client

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core import uploads
from autolab.common.git import GitFailed
from tests.site.access import walk
from tests.support.lab import client_of, ok, refusal

MB = 1024**2


class Unreadable:
    def read(self, *_):
        raise AssertionError("the body was read")

    readline = read


def announce(client, path, size):
    options = {"wsgi.input": Unreadable(), "CONTENT_LENGTH": str(size)}
    return client.generic("POST", path, CONTENT_TYPE="application/x-www-form-urlencoded", **options)


def test_every_route_refuses_a_huge_body_unread(owner):
    paths = {"/" + re.sub(r"<\w+>", "1", route) for _, route in walk.every_route() if "(?P" not in route}
    client = client_of(owner)
    assert {announce(client, path, 10_000 * MB).status_code for path in paths} == {413}


def test_a_refusal_states_the_routes_own_limit(owner):
    client = client_of(owner)
    assert refusal(announce(client, "/api/v1/login/", 9 * MB), 413).endswith("is 9 MB, and the limit is 8 MB.")
    assert "limit is 220 MB" in refusal(announce(client, "/api/v1/uploads/", uploads.MAX_BUNDLE_BYTES + 1), 413)
    assert ok(client.post("/api/v1/uploads/", bytes(9 * MB), content_type="application/octet-stream"))["upload"]


@pytest.mark.parametrize("header", [{"HTTP_TRANSFER_ENCODING": "chunked"}, {"CONTENT_LENGTH": "-1"}])
def test_a_body_of_unknown_length_is_refused_and_not_taken_for_empty(lab, header):
    assert "Content-Length" in refusal(lab.api.post(f"{lab.route}stop/", {"now": True}, **header), 411)
    assert lab.status()["status"] == "active"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (r'{"name": "a\u0000"}', "name contains a NUL"),
        (r'{"gpus": {"\ud800": "x"}}', "gpus contains a NUL or an unpaired surrogate"),
        ("[" * 40 + "]" * 40, "nested"),
        ("[" * 100_000, "nested"),
        ('{"name": NaN}', "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
    ],
    ids=range(6),
)
def test_json_that_cannot_be_stored_is_refused_in_words(owner, body, words):
    assert words in refusal(client_of(owner).post("/api/v1/nodes/", body, content_type="application/json"))


def test_json_may_start_with_a_byte_order_mark(owner):
    body = '\ufeff{"name": "été 🌞"}'.encode()
    assert ok(client_of(owner).post("/api/v1/tokens/", body, content_type="application/json"))["name"] == "été 🌞"


def test_a_nul_in_a_path_a_query_or_a_form_never_reaches_the_database(owner):
    api, browser = client_of(owner), Client(SERVER_NAME="localhost")
    answers = [api.get("/api/v1/climbs/a%00b/c/"), api.get("/api/v1/climbs/?q=%00"), api.get("/git/a%00/b.git/HEAD")]
    answers.append(browser.post("/sign-in/", {"username": "a\0", "password": "b"}))
    assert [(answer.status_code, b"NUL" in answer.content) for answer in answers] == [(400, True)] * 4


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 507, "disk is full"),
        (GitFailed("git write-tree failed: fatal: write error: Disk quota exceeded"), 507, "disk is full"),
        (OperationalError("database or disk is full"), 507, "disk is full"),
        (OperationalError("connection refused"), 503, "database does not answer"),
    ],
)
def test_a_failing_disk_or_database_is_named_and_is_no_fault_of_the_request(owner, monkeypatch, error, status, words):
    def fail(*_):
        raise error

    client = client_of(owner)
    monkeypatch.setattr(accounts, "issue_token", fail)
    assert words in refusal(client.post("/api/v1/tokens/", {"name": "laptop"}), status)
