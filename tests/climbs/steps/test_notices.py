import socket
from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.core import outbound
from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.models import Climb, Node, Step
from autolab.climbs.steps import webhooks
from tests.support.lab import Lab, ok, refusal
from tests.support.model import Raw


@pytest.fixture
def hook(model_server):
    """Any server on loopback that keeps what it is sent will do."""
    model_server.functions["chat"] = Raw(200, b"ok")
    return model_server


@pytest.fixture
def told(owner, hook):
    owner.is_superuser = True
    owner.save()
    return Lab(owner, notify=f"{hook.url}/topic/secret", max_experiments=2).start()


def events(hook):
    return [request.body["event"] for request in hook.requests]


def after(lab, minutes):
    """Sweep as if what the last sweep saw had lasted this long."""
    sweep()
    earlier = (timezone.now() - timedelta(minutes=minutes)).isoformat()
    Climb.objects.update(
        alarms={key: since if since == "raised" else earlier for key, since in lab.climb.alarms.items()}
    )
    sweep()
    lab.work()


def test_a_new_best_and_completion_are_posted_in_a_form_for_slack_and_ntfy(told, hook):
    told.outcome({"a.py": "LOSS = -2.0\n"}, name="<!channel>")
    told.outcome({"b.py": "LOSS = 1.0\n"})
    first = hook.requests[0]
    assert events(hook) == ["new_best", "completed"]
    assert first.body["text"].startswith("owner/test-climb: new best: ")
    assert ("&lt;!channel&gt;" in first.body["text"], "<!channel>" in first.body["message"]) == (True, True)
    assert (first.path, first.headers["x-message"]) == ("/topic/secret", "{{.message}}")
    assert "secret" not in str(ok(told.api.get(told.route)))


def test_needing_attention_is_posted_with_the_way_out(told, hook):
    ok(told.change(run="CRASH"))
    told.settle()
    assert events(hook) == ["needs_attention"]
    assert "autolab submit" in hook.requests[0].body["message"]


def test_slots_that_stay_idle_for_fifteen_minutes_are_posted_once(told, hook):
    after(told, minutes=14)
    assert events(hook) == []
    after(told, minutes=16)
    after(told, minutes=60)
    assert events(hook) == ["slots_idle"]
    assert "Autogen is off" in hook.requests[0].body["message"]


def test_a_lost_node_is_posted_and_one_that_said_goodbye_is_not(told, hook):
    ok(told.attach(name="polite").api.post("/api/v1/node/goodbye/"))
    told.submit({"a.py": "x"})
    Node.objects.filter(name="box").update(seen_at=timezone.now() - timedelta(minutes=5))
    after(told, minutes=2)
    assert events(hook) == ["node_lost", "needs_attention"]
    assert "Node box" in hook.requests[0].body["message"]


def test_a_busy_receiver_is_tried_again_and_a_wrong_address_is_shown(told, hook):
    hook.will("chat", Raw(503, b""), Raw(302, b"", {"Location": f"{hook.url}/elsewhere"}))
    told.outcome({"a.py": "LOSS = -2.0\n"})
    Step.objects.update(due_at=timezone.now())
    told.work()
    assert [request.path for request in hook.requests] == ["/topic/secret"] * 2
    assert "A notice was not delivered: 127.0.0.1 answered with status 302." in told.status()["warnings"]


def test_a_private_address_needs_a_site_admins_leave(lab, hook):
    assert "Only a site admin" in refusal(lab.change(notify=hook.url))
    assert "http or https" in refusal(lab.change(notify="file:///tmp/x"))


def test_a_name_that_comes_to_mean_a_private_address_is_refused_when_posting(hook, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 0))])
    with pytest.raises(webhooks.Undelivered, match="private address"):
        webhooks.post(hook.url.replace("127.0.0.1", "hook.test"), "t", "m", "e", may_be_private=False)
    assert hook.requests == []


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"])
def test_loopback_is_private_however_it_is_spelled(address):
    assert not outbound.is_public(address)
