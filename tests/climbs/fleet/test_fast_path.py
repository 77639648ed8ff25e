"""The fast path must answer as the ordinary view would, or else leave the request to it."""

import asyncio
import json

import pytest
from django.db.models import F
from django.utils import timezone

from autolab.climbs.fleet.actions import routine
from autolab.climbs.fleet.api.batches import Batcher
from autolab.climbs.fleet.api.fast_path import FastPath
from autolab.climbs.fleet.api.long_poll import WaitingRoom
from autolab.climbs.models import Attachment, Node, Run, Token, User
from tests.support.lab import ok

QUIET = ("", [], "")
SPOILERS = {
    "cancelled": lambda: Run.objects.filter(status="running").update(status="cancelled"),
    "requeued": lambda: Run.objects.filter(status="running").update(status="ready"),
    "claimed again": lambda: Run.objects.update(attempt=F("attempt") + 1),
    "detached": lambda: Attachment.objects.all().delete(),
    "token revoked": lambda: Token.objects.filter(kind="node").delete(),
    "owner locked": lambda: User.objects.update(is_active=False),
}


@pytest.fixture
def held(lab):
    lab.submit({"a.py": "LOSS = 4.0\n"})
    run = lab.machines[0].claim()
    ok(lab.machines[0].log(run, 0, b"one "))
    return Token.digest_of(lab.machines[0].api.token), run["run"], run["attempt"]


def test_one_batch_appends_what_is_new_and_takes_nothing_from_another_node(lab, held):
    other = Token.digest_of(lab.attach(name="other").api.token)
    pieces = [(*held, 0, b"one two "), (*held, 99, b"gap"), (other, *held[1:], 8, b"not mine"), (*held, 8, b"three")]
    assert routine.append_logs([routine.LogPiece(*each) for each in pieces]) == [8, 8, None, 13]
    assert Run.objects.get(pk=held[1]).log_path.read_bytes() == b"one two three"


def test_a_heartbeat_with_no_news_renews_the_lease_and_any_news_is_left_to_the_view(held):
    digest, run, attempt = held
    Run.objects.filter(pk=run).update(lease_expires_at=(now := timezone.now()))
    news = [(("Full.", [], ""), {run: attempt}), (QUIET, {}), (QUIET, {run: attempt, "other": 1})]
    assert routine.hear([routine.Signal(digest, *each) for each in news]) == [False] * 3
    assert Run.objects.get(pk=run).lease_expires_at == now
    assert routine.hear([routine.Signal(digest, QUIET, {run: attempt})]) == [True]
    assert (Run.objects.get(pk=run).lease_expires_at - now).total_seconds() >= 60


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_a_node_that_no_longer_owns_a_run_is_left_to_the_view(held, spoil):
    spoil()
    assert routine.append_logs([routine.LogPiece(*held, 4, b"two")]) == [None]
    assert routine.hear([routine.Signal(held[0], QUIET, {held[1]: held[2]})]) == [False]


def test_an_idle_claim_is_answered_only_while_nothing_is_ready(lab):
    claim = [routine.Signal(Token.digest_of(lab.machines[0].api.token), QUIET, {}, is_claim=True)]
    assert routine.hear(claim) == [True]
    lab.submit({"a.py": "LOSS = 4.0\n"})
    assert routine.hear(claim) == [False]


def test_a_late_poll_does_not_bring_back_a_node_that_said_goodbye(lab):
    ok(lab.machines[0].api.post("/api/v1/node/goodbye/"))
    routine.keep_alive([Node.objects.get().id])
    assert not Node.objects.get().is_online


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", json.dumps({"holding": ["a"], "free_gpus": []}).encode()])
@pytest.mark.parametrize("route", ["heartbeat/", "claim/", "runs/ab/log/"])
def test_an_odd_request_reaches_django_with_its_whole_body(route, body):
    seen, parts = [], [{"body": body[1:]}, {"body": body[:1], "more_body": True}]

    async def receive():
        return parts.pop()

    async def django(_scope, receive, _send):
        seen.append((await receive())["body"])

    headers = [(b"content-length", b"%d" % len(body))]
    scope = {"method": "POST", "path": f"/api/v1/node/{route}", "headers": headers, "query_string": b"offset=x"}
    asyncio.run(FastPath(django, WaitingRoom())(scope, receive, None))
    assert seen == [body]


def test_a_batch_gives_each_request_its_own_answer_and_a_failure_ends_only_that_batch():
    sizes = []

    def inverses(numbers):
        sizes.append(len(numbers))
        return [1 / number for number in numbers]

    async def ask():
        batcher = Batcher(inverses)
        assert (
            list(map(type, await asyncio.gather(batcher(0), batcher(1), return_exceptions=True)))
            == [ZeroDivisionError] * 2
        )
        return await asyncio.gather(*map(batcher, range(1, 301)))

    assert (asyncio.run(ask()), sizes) == ([1 / number for number in range(1, 301)], [2, 250, 50])
