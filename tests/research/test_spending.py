from decimal import Decimal

import pytest

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.billing.actions import spending
from autolab.climbs.models import ModelCall, ProviderKey, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import Postponed
from autolab.research.llm import request
from tests.support.lab import Lab, client_of, ok, refusal
from tests.support.model import call

EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")


@pytest.fixture
def site_admin(data_dir):
    return client_of(accounts.add_user("root", site_admin=True))


@pytest.fixture
def priced(site_admin):
    """A reply of the scripted model costs ten cents, and could have cost eight dollars."""
    ok(site_admin.put("/api/v1/prices/", {"model": "local:scripted", "input_usd": 0, "output_usd": 1000}))


def test_every_call_is_counted_by_step_and_job(lab, model, job, priced):
    model.will("code", [FINISH], [EDIT, FINISH])
    assert lab.settle().job(job)["cost_usd"] == 0.3
    assert lab.status()["cost_usd"] == 0.4
    rows = ok(lab.api.get(f"{lab.route}spending/"))
    assert [(row["step"], row["calls"], row["output_tokens"], row["cost_usd"]) for row in rows] == [
        ("analyze", 1, 100, 0.1),
        ("code", 2, 200, 0.2),
        ("summarize", 1, 100, 0.1),
    ]


def test_at_the_cap_results_wait_and_are_analyzed_once_it_is_raised(lab, model, job, priced):
    ok(lab.change(max_cost_usd=8.05))
    model.will("code", [EDIT, FINISH])
    assert lab.settle().job(job)["status"] == "analyzing"
    assert lab.status()["agent"] == "needs_attention"
    assert "Only $7.95 is left of the climb's cap of $8.05" in lab.status()["reason"]
    assert len(model.requests) == 1
    ok(lab.change(max_cost_usd=9))
    assert lab.settle().job(job)["status"] == "merged"


def test_parallel_steps_cannot_together_pass_the_cap(lab, model):
    ok(lab.change(max_cost_usd=10))
    for idea in "ab":
        ok(lab.post("jobs/", idea=idea))
    lab.work("advance")
    first, second = (steps.claim(step.pk) for step in Step.objects.filter(kind="code"))
    in_flight = spending.reserve(first, "local:scripted", Decimal(8))
    with pytest.raises(Postponed) as waiting:
        spending.reserve(second, "local:scripted", Decimal(8))
    assert waiting.value.trouble is None
    spending.settle(in_flight, Decimal(1))
    assert spending.reserve(second, "local:scripted", Decimal(8)).cost_usd == 8


def test_a_killed_call_counts_as_spent_at_its_worst(lab, job, priced, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(request, "_request", die)
    with pytest.raises(KeyboardInterrupt):
        lab.work()
    assert lab.status()["cost_usd"] == 8


def test_the_worst_case_is_never_below_the_real_cost(lab, model, coded, use, monkeypatch):
    use("anthropic:claude-haiku-4-5")
    reserved, settle = [], spending.settle
    monkeypatch.setattr(
        spending, "settle", lambda row, *args, **tokens: (reserved.append(row.cost_usd), settle(row, *args, **tokens))
    )
    model.will("code", [EDIT, FINISH])
    coded()
    assert reserved[0] > 16_000 * Decimal("0.000005") + len(model.requests[0].text) * Decimal("0.000001")


def test_credit_covers_all_of_an_accounts_climbs_and_outlives_them(lab, owner, model, job, priced, site_admin):
    model.will("code", [EDIT, FINISH], [EDIT, FINISH])
    lab.settle()
    ok(lab.api.delete(lab.route))
    assert ok(site_admin.put("/api/v1/users/owner/credit/", {"credit_usd": 8.1}))["spent_usd"] == 0.3

    second = Lab(owner, repeats=1).start()
    job = ok(second.post("jobs/", idea="Lower the loss."))
    assert "autolab credit owner" in second.settle().status()["reason"]
    ok(site_admin.put("/api/v1/users/owner/credit/", {"credit_usd": None}))
    assert second.settle().job(job)["status"] == "merged"


def test_a_model_with_no_known_price_needs_one_before_a_cap_can_apply(lab, model, job, request):
    ok(lab.change(max_cost_usd=100))
    model.will("code", [EDIT, FINISH])
    assert "local:scripted has no known price" in lab.settle().status()["reason"]
    assert model.requests == []
    request.getfixturevalue("priced")
    assert lab.settle().job(job)["status"] == "merged"


def test_a_climb_uses_its_own_key_then_its_owners_then_the_servers(lab, model, coded, use):
    use("openai:gpt-4o")
    for route, key in ((None, None), ("/api/v1/", "owners-key"), (lab.route, "climbs-key")):
        if route:
            assert key not in str(ok(lab.api.put(f"{route}keys/openai/", {"key": key})))
            assert key not in str(ok(lab.api.get(f"{route}keys/"))) + str(list(ProviderKey.objects.values()))
        model.will("code", [call("give_up", reason="No.")])
        coded()
    assert [sent.headers["authorization"].split()[1] for sent in model.requests] == [
        "the-secret-key",
        "owners-key",
        "climbs-key",
    ]


def test_a_missing_key_asks_for_one_and_adding_it_carries_on(lab, model, job, use, monkeypatch):
    use("openai:gpt-4o")
    monkeypatch.delenv("OPENAI_API_KEY")
    model.will("code", [EDIT, FINISH])
    assert "autolab keys add openai" in lab.settle().status()["reason"]
    ok(lab.api.put("/api/v1/keys/openai/", {"key": "mine"}))
    assert lab.settle().job(job)["status"] == "merged"


def test_the_small_model_explains_losses_and_never_reviews_a_candidate(lab, model):
    assert "provider:name" in refusal(lab.change(model="clever"))
    ok(lab.change(model="local:large", small_model="local:small"))
    lab.outcome({"a.py": "LOSS = 1.0\n"})
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    assert [sent.body["model"] for sent in model.requests] == ["small", "large", "small"]  # The last is the summary.
    assert list(ModelCall.objects.values_list("model", flat=True)) == ["local:small", "local:large", "local:small"]
