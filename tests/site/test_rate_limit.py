from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from autolab.site import rate_limit
from tests.compute.test_pools import Pool
from tests.support.lab import client_of, ok, refusal
from tests.support.pages import Visitor


@pytest.fixture
def clock(lab, settings, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(rate_limit, "time", clock)
    monkeypatch.setattr(rate_limit, "buckets", rate_limit.Buckets())
    settings.USER_REQUESTS_PER_MINUTE = 60
    return clock


def use_up(client):
    for _ in range(100):
        if (answer := client.get("/api/v1/me/")).status_code != 200:
            return answer
    raise AssertionError("Nothing was refused.")


def test_one_limit_covers_all_of_a_users_tokens_pages_and_git_and_nobody_elses(lab, clock, owner, teammate):
    refused = use_up(lab.api)
    assert (
        refusal(refused, 429) == "Your account has passed its limit of 60 requests a minute. Try again in 10 seconds."
    )
    git = lab.api.get(f"/git/{lab.project}.git/info/refs?service=git-upload-pack")
    others = [client_of(owner).get("/api/v1/me/"), Visitor(owner).get("/", Authorization="Bearer other"), git]
    assert [(each.status_code, each["Retry-After"]) for each in others] == [(429, "10")] * 3
    ok(client_of(teammate).get("/api/v1/me/"))
    clock.now += 10
    assert [lab.api.get("/api/v1/me/").status_code for _ in range(11)] == [200] * 10 + [429]


def test_revoking_a_runaway_scripts_token_gives_its_user_their_requests_back(lab, clock, owner):
    script = client_of(owner)
    use_up(script)
    owner.tokens.latest("created_at").delete()
    clock.now += 10
    assert {script.get("/api/v1/me/").status_code for _ in range(20)} == {401}
    ok(lab.api.get("/api/v1/me/"))


def test_a_nodes_work_is_never_limited(lab, clock):
    job, pool = lab.submit({"a.py": "LOSS = 1.0\n"}), Pool(lab)
    use_up(lab.api)
    node = lab.attach(name="late")
    run = node.claim()
    ok(node.log(run, 0, b"text"))
    assert [node.heartbeat(run) for _ in range(70)] == [[]] * 70
    assert node.api.get(f"/git/{lab.project}.git/info/refs?service=git-upload-pack").status_code == 200
    ok(node.finish(run))
    ok(pool.tell())
    clock.now += 10
    assert lab.job(job)["runs"][0]["status"] == "succeeded"


def test_the_limit_costs_no_query(lab, clock, owner, settings):
    def queries(ask):
        ask()
        with CaptureQueriesContext(connection) as made:
            assert ask().status_code == 200
        return len(made)

    visitor = Visitor(owner)
    asks = [lambda: lab.api.get("/api/v1/me/"), lambda: visitor.get("/")]
    limited, settings.USER_REQUESTS_PER_MINUTE = list(map(queries, asks)), None
    assert limited == list(map(queries, asks))


@given(st.integers(60, 600), st.lists(st.tuples(st.floats(0, 90), st.integers(1, 700)), max_size=5))
def test_no_more_than_the_rate_gets_through_and_waiting_always_works(per_minute, bursts):
    buckets, now, allowed = rate_limit.Buckets(), 0.0, 0
    for pause_s, size in bursts:
        now += pause_s
        waits = [buckets.take("user", per_minute, now) for _ in range(size)]
        allowed += waits.count(0)
        assert allowed <= per_minute * (1 + now / 60) + 1e-6
        if waits[-1]:
            now += waits[-1]
            assert not any(buckets.take("user", per_minute, now) for _ in range(9))
