from decimal import Decimal

import pytest
from django.db import OperationalError
from prometheus_client.parser import text_string_to_metric_families

from autolab.climbs.core import timings
from autolab.climbs.models import ModelCall
from tests.support.lab import Lab, client_with

TOKEN = "a-token-for-prometheus"


@pytest.fixture
def scrape(data_dir, settings):
    def scrape():
        timings.flush()
        families = text_string_to_metric_families(client_with(TOKEN).get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return {(each.name.removeprefix("autolab_"), *each.labels.values()): each.value for each in samples}

    settings.METRICS_TOKEN = TOKEN
    settings.DATA_DIR.mkdir(exist_ok=True)
    yield scrape
    timings.flush()


def test_only_its_own_token_opens_it(lab, scrape, settings):
    clients = [client_with(TOKEN), client_with("é"), client_with(""), lab.api]
    assert [client.get("/metrics").status_code for client in clients] == [200, 401, 401, 401]
    settings.METRICS_TOKEN = ""
    assert {client.get("/metrics").status_code for client in clients} == {404}


def test_it_shows_the_queue_the_slots_and_the_spending(lab, owner, scrape):
    for number in range(3):
        lab.submit({f"{number}.py": "x"})
    lab.attach(name="large", slots=4).claim()
    for climb, cost in ((lab.climb, "0.25"), (lab.climb, "1"), (None, "2")):
        ModelCall.objects.create(payer=owner, climb=climb, attempt=1, model="m", cost_usd=Decimal(cost))
    idle, found = Lab(owner, name="Idle").project, scrape()
    wanted = {("online_nodes",): 2, ("slots",): 5, ("busy_slots",): 1}
    wanted |= {("queued_runs", lab.project): 2, ("queued_experiments", lab.project): 2, ("queued_runs", idle): 0}
    wanted |= {("model_cost_usd", lab.project): 1.25, ("model_cost_usd", "deleted"): 2, ("queued_steps", "advance"): 1}
    assert {key: found[key] for key in wanted} == wanted


def test_requests_are_timed_by_route_and_steps_by_kind(lab, scrape):
    lab.outcome({"a.py": "LOSS = 1.0\n"})
    for path in (f"{lab.route}members/", f"{lab.route}members/", "/no/such/page"):
        lab.api.get(path)
    found = scrape()
    assert found["request_duration_seconds_count", "api/v1/climbs/<str:owner>/<slug:slug>/members/", "200"] == 2
    assert found["request_duration_seconds_count", "unknown", "404"] == 1
    assert min(found["step_duration_seconds_count", "advance"], found["step_duration_seconds_sum", "advance"]) > 0


def test_buckets_add_up_over_flushes_and_a_failed_one_loses_nothing(scrape, monkeypatch):
    def fail(*_):
        raise OperationalError

    timings.observe_step("plan", 1)
    timings.flush()
    for seconds in (0.75, 2, 5000):
        timings.observe_step("plan", seconds)
    with monkeypatch.context() as outage:
        outage.setattr(timings, "_save", fail)
        with pytest.raises(OperationalError):
            timings.flush()
    found = scrape()
    buckets = [found["step_duration_seconds_bucket", "plan", le] for le in ("0.5", "1.0", "900.0", "+Inf")]
    assert (buckets, found["step_duration_seconds_sum", "plan"]) == ([0, 2, 3, 4], 5003.75)
