"""The server's side of renting, with the test standing where a launcher would."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.billing.queries import cap_of
from autolab.climbs.core.errors import Missing
from autolab.climbs.fleet.actions import machines, node_health, pools
from autolab.climbs.fleet.rules import autoscaling
from autolab.climbs.fleet.rules.placement import time_needed_s
from autolab.node_agent.allocation import parse_s
from tests.support.lab import Lab, ok, refusal

TERMS = {"name": "cloud", "provider": "skypilot", "max_machines": 3, "price_usd": 0, "idle_s": 300, "launcher": "one"}


class Pool:
    def __init__(self, lab, **terms):
        self.lab, self.id = lab, ok(lab.post("pools/", **TERMS | terms))["id"]

    def tell(self, *sightings, **more):
        return self.lab.post(f"pools/{self.id}/exchange/", **{"launcher": "one", "sightings": sightings} | more)

    def ask(self):
        self.lab.work()
        first = ok(self.tell())
        machines.reconcile_all()
        return ok(self.tell()) | {"launch": first["launch"]}

    def see(self, order, state, reason="", age_s=0):
        accepted = [{"name": order["name"], "state": "launched"}] * (state in ("pending", "running"))
        return ok(self.tell(*accepted, {"name": order["name"], "state": state, "reason": reason, "age_s": age_s}))

    def join(self, order, **facts):
        return self.lab.attach(name=order["node"], join_token=order["join_token"], **facts)

    def serving(self, **facts):
        (order,) = self.ask()["launch"]
        self.see(order, "running")
        return order, self.join(order, **facts)

    @property
    def shown(self):
        return next(pool for pool in ok(self.lab.api.get(f"{self.lab.route}pools/")) if pool["id"] == self.id)

    def state_of(self, order):
        return next(machine["state"] for machine in self.shown["machines"] if machine["name"] == order["name"])


@pytest.fixture
def later(monkeypatch):
    real, ahead = timezone.now, [0]
    monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(seconds=sum(ahead)))
    return ahead.append


@pytest.fixture
def bare(lab):
    """A measured climb whose only node has left."""
    ok(lab.machines.pop().api.post("/api/v1/node/goodbye/"))
    return lab


def queue(lab, number=1, **fields):
    return [lab.submit({"a.py": f"LOSS = {index + 1}.0\n"}, **fields) for index in range(number)]


def test_machines_start_only_for_work_that_waits_and_up_to_the_limit(bare):
    pool = Pool(bare)
    assert pool.ask()["launch"] == []
    queue(bare, 2)
    assert (len(pool.ask()["launch"]), pool.ask()["launch"]) == (2, [])
    for index in range(3):
        bare.submit({"b.py": f"LOSS = {index + 1}.0\n"})
    assert (len(pool.ask()["launch"]), len(pool.ask()["keep"])) == (1, 3)


def test_a_free_slot_of_ones_own_comes_first(lab):
    queue(lab)
    assert Pool(lab).ask()["launch"] == []


def test_one_paid_machine_shows_how_many_slots_the_next_would_bring(bare):
    pool = Pool(bare, price_usd=2)
    queue(bare, 5)
    pool.serving(slots=4)
    assert len(pool.ask()["launch"]) == 1


def test_the_tuner_makes_work_ready_for_a_pool_that_has_no_machine_yet(bare):
    ok(bare.change(autogen=True, tune=["train.py:LOSS=1..9"]))
    assert bare.settle().status()["agent"] == "needs_attention"
    assert len(Pool(bare).ask()["launch"]) == 3
    assert bare.status()["agent"] == "running"


def test_the_reason_that_a_machine_is_pending_is_shown_and_the_wait_is_free(bare, later):
    pool, (job,) = Pool(bare, price_usd=60), queue(bare)
    (order,) = pool.ask()["launch"]
    later(7200)
    pool.see(order, "pending", "Priority")
    assert bare.status()["reason"].endswith("A machine from pool cloud is pending: Priority.")
    assert "Priority" in bare.job(job)["runs"][0]["problem"]
    later(60)
    pool.see(order, "running")
    machines.reconcile_all()
    assert bare.status()["machine_cost_usd"] == pytest.approx(1, abs=0.5)


def test_a_join_token_admits_one_machine_and_none_once_it_is_released(bare):
    pool = Pool(bare)
    queue(bare, 2)
    first, second = pool.ask()["launch"]
    pool.join(first)
    ok(bare.post("stop/"))
    for order in (first, second):
        with pytest.raises(AssertionError, match="join token has been used"):
            pool.join(order | {"node": "another"})


def test_stop_gives_back_idle_machines_at_once_and_busy_ones_after_their_run(lab):
    pool = Pool(lab)
    queue(lab, 3)
    idle, busy = pool.ask()["launch"]
    pool.join(idle)
    run = (node := pool.join(busy)).claim()
    ok(lab.post("stop/"))
    assert (pool.ask()["release"], pool.ask()["keep"]) == ([idle["name"]], [busy["name"]])
    ok(node.finish(run))
    assert (pool.ask()["keep"], pool.ask()["launch"]) == ([], [])
    assert [node["name"] for node in lab.status()["nodes"]] == ["box"]


def test_a_machine_is_kept_until_its_runs_log_has_followed_the_result(bare):
    pool = Pool(bare)
    queue(bare)
    order, node = pool.serving()
    run = node.claim()
    ok(bare.post("stop/"))
    ok(node.finish(run, **node.outcome_of(run), log_end="last\n"))
    assert pool.ask()["keep"] == [order["name"]]
    ok(node.log(run, 0, b"first\nlast\n"))
    ok(node.finish(run))
    assert pool.ask()["release"] == [order["name"]]


def test_stop_now_releases_every_machine_and_turns_its_node_away_without_the_launcher(bare):
    pool = Pool(bare)
    queue(bare)
    order, node = pool.serving()
    node.claim()
    ok(bare.post("stop/", now=True))
    assert pool.state_of(order) == "releasing"
    assert node.api.post("/api/v1/node/heartbeat/", {"attempts": {}}).status_code == 401
    pool.see(order, "gone")
    assert (pool.state_of(order), pool.shown["state"]) == ("gone", "online")


def test_a_stopped_pool_lets_a_run_finish_and_takes_no_other(bare):
    pool = Pool(bare, max_machines=1)
    queue(bare, 2)
    order, node = pool.serving()
    run = node.claim()
    ok(bare.post(f"pools/{pool.id}/stop/"))
    ok(node.finish(run))
    assert node.claim() is None
    assert pool.ask() == {"launch": [], "keep": [], "release": [order["name"]], "is_open": False}


def test_a_check_gets_a_machine_before_the_climb_has_started(owner):
    lab = Lab(owner)
    pool = Pool(lab)
    ok(lab.post("checks/"))
    assert len(pool.ask()["launch"]) == 1


def test_a_machine_that_vanishes_has_its_run_queued_again_at_once(bare):
    pool, (job,) = Pool(bare), queue(bare)
    order, node = pool.serving()
    node.claim()
    pool.see(order, "gone", "Slurm ended it as PREEMPTED.")
    assert (bare.job(job)["status"], bare.status()["nodes"][0]["name"]) == ("ready", "box")


def test_an_order_that_never_arrived_is_closed_at_no_cost_and_made_again(bare):
    pool = Pool(bare, price_usd=100)
    queue(bare)
    (lost,) = pool.ask()["launch"]
    (again,) = pool.see(lost, "gone")["launch"]
    assert (again["node"], again["name"] != lost["name"]) == (lost["node"], True)
    assert (pool.shown["state"], pool.shown["cost_usd"]) == ("online", 0)


def test_a_machine_whose_launcher_died_during_its_launch_is_given_back_by_the_next(bare):
    pool = Pool(bare)
    queue(bare, 2)
    half_made, whole = pool.ask()["launch"]
    ok(pool.tell({"name": half_made["name"], "state": "running"}))
    pool.see(whole, "running")
    assert Pool(bare).ask()["release"] == [half_made["name"]]


def test_a_machine_that_turns_up_after_it_was_given_up_on_is_paid_for_and_released(bare, later):
    pool = Pool(bare, price_usd=1)
    queue(bare)
    (lost,) = pool.ask()["launch"]
    pool.see(lost, "gone")
    later(3600)
    assert lost["name"] in pool.see(lost, "running")["release"]
    machines.reconcile_all()
    assert pool.shown["cost_usd"] == pytest.approx(1, abs=0.02)


def test_failing_launches_back_off_and_ask_for_help_until_a_machine_works(bare, later):
    pool = Pool(bare)
    queue(bare)
    for backoff_s in (30, 60, 120):
        assert bare.status()["agent"] == "running"
        (order,) = pool.ask()["launch"]
        pool.see(order, "broken", "Quota exceeded.")
        pool.see(order, "gone")
        later(backoff_s - 25)
        assert pool.ask()["launch"] == []
        later(26)
    assert (bare.status()["agent"], pool.shown["problem"]) == ("needs_attention", "Quota exceeded.")
    assert "Quota exceeded." in bare.status()["reason"]
    pool.serving()
    bare.settle()
    pool.ask()
    assert (bare.status()["agent"], pool.shown["state"]) == ("idle", "online")


def test_a_machine_whose_node_never_joins_or_goes_silent_is_given_back(bare, later):
    pool = Pool(bare)
    queue(bare, 2)
    silent, stuck = pool.ask()["launch"]
    pool.join(silent)
    pool.see(stuck, "running")
    later(400)
    assert pool.ask()["release"] == [silent["name"]]
    later(3300)
    assert stuck["name"] in pool.ask()["release"]


def test_machines_are_given_back_before_the_cap_and_leave_models_only_the_rest(bare, later):
    ok(bare.change(max_cost_usd=10))
    pool, (job,) = Pool(bare, price_usd=12, idle_s=3600), queue(bare)
    order, node = pool.serving()
    node.claim()
    later(1800)
    pool.see(order, "running")
    assert pool.ask()["release"] == []
    assert cap_of(bare.climb).left_usd == pytest.approx(Decimal(3), abs=Decimal("0.3"))
    later(901)
    machines.reconcile_all()
    assert (pool.state_of(order), bare.job(job)["status"]) == ("releasing", "ready")
    later(60)
    assert pool.see(order, "gone")["launch"] == []
    later(60)
    assert pool.ask()["launch"] == []
    status = bare.status()
    assert 9 < status["cost_usd"] == status["machine_cost_usd"] < 10
    assert (status["agent"], "--max-cost" in status["reason"]) == ("needs_attention", True)


def test_a_machine_is_not_paid_for_through_an_outage_that_it_did_not_outlive(bare, later):
    pool = Pool(bare, price_usd=6)
    queue(bare)
    order, _ = pool.serving()
    later(36_000)
    machines.reconcile_all()
    assert pool.shown["cost_usd"] == pytest.approx(1.5, abs=0.1)
    pool.see(order, "gone", age_s=35_400)
    assert pool.shown["cost_usd"] == pytest.approx(1, abs=0.1)


def test_a_node_takes_no_run_that_would_outlast_its_allocation(bare):
    type(bare.climb).objects.update(run_s=600)
    queue(bare)
    assert bare.attach(name="short", lasts_s=700).claim() is None
    assert "before the node's allocation ends" in bare.status()["reason"]
    assert bare.attach(name="long", lasts_s=900).claim()


def test_a_run_that_outlasts_a_whole_allocation_does_not_use_up_another(bare, later):
    pool = Pool(bare)
    queue(bare)
    order, node = pool.serving(lasts_s=3600)
    run = node.claim()
    later(3590)
    ok(node.finish(run, ending="interrupted"))
    pool.see(order, "gone", "Slurm ended it as TIMEOUT.")
    later(50)
    assert pool.ask()["launch"] == []
    assert "allocations of pool cloud are shorter" in bare.status()["reason"]
    assert len(Pool(bare).ask()["launch"]) == 1


def test_machines_of_the_wrong_kind_are_not_started_again(bare, later):
    ok(bare.change(gpus=2))
    pool = Pool(bare, max_machines=1)
    order, node = pool.serving(gpus={"0": "H100"})
    assert node.claim() is None
    pool.see(order, "gone")
    later(50)
    assert pool.ask()["launch"] == []
    assert "2 GPUs of one model" in bare.status()["reason"]


def test_machines_that_cannot_confine_runs_are_not_started_again(bare, later):
    ok(bare.change(confine=True))
    pool = Pool(bare, max_machines=1)
    queue(bare)
    order, node = pool.serving()
    assert node.claim() is None
    pool.see(order, "gone")
    later(50)
    assert pool.ask()["launch"] == []
    assert "cannot confine runs" in bare.status()["reason"]


@pytest.mark.parametrize(("failed_checks", "state"), [(3, "serving"), (4, "releasing")])
def test_a_machine_that_is_set_aside_is_checked_before_it_is_given_back(bare, later, failed_checks, state):
    pool = Pool(bare, max_machines=1)
    queue(bare)
    order, node = pool.serving()
    for _ in range(node_health.FAILURES_BEFORE_CHECK + failed_checks):
        later(40)
        node.heartbeat()
        node_health.check_again()
        ok(node.finish(node.claim(), ending="machine_fault", detail="git fetch failed", began=False))
        pool.ask()
    assert pool.state_of(order) == state


def test_one_launcher_serves_a_pool(bare, later):
    pool = Pool(bare)
    assert "Another launcher" in refusal(bare.post("pools/", **TERMS | {"launcher": "two"}))
    queue(bare)
    later(61)
    assert "launcher of pool cloud is not running" in bare.status()["reason"]
    assert Pool(bare, launcher="two").id == pool.id
    assert "taken over" in refusal(pool.tell(), 409)


@given(st.lists(st.integers(0, 8), max_size=40), st.integers(0, 50))
def test_no_more_machines_are_wanted_than_runs_are_left_over(slots_each, spare):
    left_over = max(0, sum(map(bool, slots_each)) - spare)
    assert -(-left_over // 8) <= autoscaling.machines_for(slots_each, spare) <= left_over


@given(st.floats(0, 1e6), st.none() | st.floats(1, 1e6), st.floats(0, 1e6))
def test_a_run_is_given_longer_than_it_is_known_to_take(usual_s, timeout_s, outlasted_s):
    assert time_needed_s(usual_s, timeout_s, outlasted_s) > max(outlasted_s, min(usual_s, timeout_s or usual_s))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0:59\n", 59), ("1:02:03", 3723), ("2-00:00:01", 172_801), ("UNLIMITED", None), ("INVALID", None), ("", None)],
)
def test_slurms_time_left_is_read(text, seconds):
    assert parse_s(text) == seconds


def test_the_nodes_page_shows_pools_and_the_overview_what_they_cost(bare, owner, client, later):
    pool, page = Pool(bare, price_usd=6), bare.climb.get_absolute_url()
    queue(bare)
    (order,) = pool.ask()["launch"]
    pool.see(order, "pending", "<b>Priority</b>")
    client.force_login(owner)
    assert "&lt;b&gt;Priority" in client.get(f"{page}nodes/", SERVER_NAME="localhost").text
    later(600)
    pool.see(order, "running")
    client.post(f"{page}nodes/", {"do": "stop_pool", "pool": pool.id}, SERVER_NAME="localhost")
    assert (pool.shown["state"], pool.state_of(order)) == ("stopped", "releasing")
    assert "on models, $1.0" in client.get(page, SERVER_NAME="localhost").text


def test_a_pool_that_is_deleted_during_a_call_is_not_said_to_be_taken_over(bare, owner):
    Pool(bare)
    pool = bare.climb.pools.get()
    bare.climb.pools.all().delete()
    with pytest.raises(Missing):
        pools.exchange(owner, pool, pool.launcher, [], "")
