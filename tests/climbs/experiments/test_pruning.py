"""Changes that were shown to help only together, and trying main without each."""

import pytest

from autolab.climbs.models import Climb
from tests.support.lab import FILES, Lab, ok
from tests.support.pages import Visitor

USEFUL, PASSENGER = {"a.py": "LOSS = -1.0\n"}, {"b.py": "LOSS = 0.0  # Tidier.\n"}


def combined(lab, *changes):
    """They all look promising, and are confirmed as one."""
    members, (machine,) = [lab.submit(change) for change in changes], lab.machines
    for _ in members:
        ok(machine.finish(machine.claim(), **lab.scoring(noises_better=6)))
    lab.settle(until=lambda: lab.jobs(origin="combination", status="merged"))
    return members


@pytest.fixture
def busy(lab):
    """The climb is at its limit, so it prunes nothing by itself."""
    ok(lab.change(max_experiments=2))
    return lab


def test_idle_slots_drop_a_passenger_and_keep_what_is_needed(lab, owner):
    useful, passenger = combined(lab, USEFUL, PASSENGER)
    assert [lab.job(each)["shown_only_together"] for each in (useful, passenger)] == [True, True]
    assert "Shown only together" in Visitor(owner).client.get(f"/climbs/{lab.project}/jobs/{useful['id']}/").text
    assert "shown to help only together" in lab.api.get(f"{lab.route}report/").text
    lab.settle()
    prunes = {job["made_from"][0]: job for job in lab.jobs(origin="prune")}
    assert "the change is needed, and stays" in prunes[useful["id"]]["result"]
    assert lab.job(passenger)["reverted_in"] == prunes[passenger["id"]]["id"]
    assert lab.files() == FILES | USEFUL
    assert (lab.job(useful)["in_main"], lab.job(useful)["shown_only_together"]) == (True, False)
    assert ok(lab.post("prune/")) == []


def test_a_person_can_ask_for_it_and_asking_twice_queues_nothing_more(busy):
    combined(busy, USEFUL, PASSENGER)
    assert busy.settle().jobs(origin="prune") == []
    ok(busy.change(max_experiments=None))
    ok(busy.post("start/"))
    first, second = ok(busy.post("prune/")), ok(busy.post("prune/"))
    assert [job["id"] for job in first] == [job["id"] for job in second]
    assert {busy.settle().job(job)["status"] for job in first} == {"merged", "discarded"}


def test_a_change_that_main_crashes_without_is_needed(lab):
    combined(lab, USEFUL, PASSENGER)
    (machine,) = lab.machines
    usual = machine.outcome_of
    crash = {"ending": "crashed", "exit_code": 1}
    machine.outcome_of = lambda run: usual(run) if "Tidier" in lab.files(run["commit"])["b.py"] else crash
    lab.settle()
    assert lab.files() == FILES | USEFUL | PASSENGER
    assert any("Without the change, a run crashed" in job["result"] for job in lab.jobs(origin="prune"))


def test_a_prune_gives_way_to_an_experiment_and_starts_again_on_the_new_main(lab):
    combined(lab, USEFUL, PASSENGER)
    lab.settle(until=lambda: any(job["runs"] for job in lab.jobs(origin="prune")))
    gain = lab.submit({"c.py": "LOSS = -2.0\n"})
    lab.settle(until=lambda: lab.job(gain)["status"] == "merged")
    assert [job["status"] for job in lab.jobs(origin="prune")] == ["confirming"]
    assert lab.settle().files() == FILES | USEFUL | {"c.py": "LOSS = -2.0\n"}


def test_a_change_that_a_later_one_rewrote_stays(owner):
    lab = Lab(owner).start()
    useful, _ = combined(lab, USEFUL, PASSENGER)
    rewrite = lab.submit({"a.py": "LOSS = -3.0\n"})
    lab.settle()
    (prune,) = [job for job in lab.jobs(origin="prune") if job["made_from"] == [useful["id"]]]
    assert (lab.job(rewrite)["status"], lab.files()["a.py"]) == ("merged", "LOSS = -3.0\n")
    assert prune["status"] == "inconclusive"
    assert Climb.objects.get().trouble == ""
