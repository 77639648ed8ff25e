"""What a page says stays true when settings, members and experiments change."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from autolab.climbs.models import Climb, Run, User
from tests.support.lab import Lab, ok, refusal
from tests.support.pages import said


@pytest.mark.parametrize("change", [{"metric": "error"}, {"direction": "maximize"}])
def test_a_target_goes_with_the_goal_that_it_was_set_for(lab, visitor, change):
    ok(lab.change(target=1, min_gain=0.5))
    assert "The target of 1 was set to minimize loss, so it is removed." in said(
        visitor.fill("settings/evaluation/", "save", **change)
    )
    climb = lab.settle().climb
    assert (climb.status, climb.target, climb.min_gain) == ("active", None, 0 if "metric" in change else 0.5)


def test_a_target_stays_if_it_is_given_again_or_the_goal_is_the_same(lab):
    ok(lab.change(target=1))
    assert ok(lab.change(score="best", metric="loss"))["target"] == 1
    assert ok(lab.change(metric="error", target=1))["target"] == 1
    assert "Set a new one with --target." in ok(lab.change(metric="loss"))["warnings"][0]


@pytest.mark.parametrize(
    ("reached", "raised"),
    [
        ({"max_experiments": 0}, {"max_experiments": 5}),
        ({"max_hours": 0}, {"max_hours": None}),
        ({"target": 9}, {"target": 1}),
    ],
)
def test_a_completed_climb_stops_naming_a_limit_that_has_been_raised(lab, visitor, reached, raised):
    ok(lab.change(**reached))
    reason = lab.settle().status()["reason"]
    ok(lab.change(stop_policy="Never."))
    assert ("reached" in reason, reason in visitor.text(of="agent")) == (True, True)
    ok(lab.change(**raised))
    assert "The limit that completed the climb has been changed." in visitor.text(of="agent")
    visitor.fill("", "start")
    assert lab.settle().climb.status == "active"


def test_a_refusal_names_the_limit_that_holds_now(lab):
    ok(lab.change(max_experiments=0, max_hours=2))
    assert refusal(lab.settle().post("jobs/", idea="More")).endswith("`autolab settings --max-experiments N`.")
    Climb.objects.update(started_at=F("started_at") - timedelta(hours=3))
    ok(lab.change(max_experiments=5))
    assert lab.status()["reason"] == "The climb reached its limit of 2 hours."
    assert refusal(lab.post("start/")).endswith("`autolab settings --max-hours N`.")


def test_a_member_is_demoted_only_on_purpose(lab, visitor, teammate):
    path = "settings/members/"
    said(visitor.fill(path, "add_member", username="teammate", role="researcher"))
    lab.climb.nodes.update(owner=teammate)
    assert "already a member, as researcher" in said(visitor.fill(path, "add_member", username="teammate"), 400)
    assert visitor.page(path).xpath("//*[@data-submit]") == []
    asked = visitor.fill(path, "set_role", role="viewer")
    assert "goes from researcher down to viewer. That detaches their nodes (box)" in said(asked)
    assert (teammate.memberships.get().role, lab.climb.nodes.count()) == ("researcher", 1)
    said(visitor.send(path, "set_role", username="teammate", role="viewer", confirmed=""))
    assert (teammate.memberships.get().role, lab.climb.nodes.count()) == ("viewer", 0)


def test_a_locked_user_is_called_locked_and_a_locked_member_can_be_demoted(lab, visitor, teammate, outsider):
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "admin"}))
    User.objects.exclude(username="owner").update(is_active=False)
    assert "teammate Locked" in visitor.text("settings/members/")
    demoted = ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "viewer"}))
    assert demoted["warnings"] == ["teammate goes from admin down to viewer."]
    assert "outsider is locked" in refusal(lab.api.put(f"{lab.route}members/outsider/", {"role": "viewer"}))


def test_an_ended_experiment_s_page_keeps_up_and_offers_revert_only_while_it_can_be_done(lab, visitor):
    job = lab.outcome({"a.py": "LOSS = -2.0\n"})
    path = f"jobs/{job['id']}/"
    (heading,) = visitor.page(path).xpath("//*[@data-live][.//button[@value='revert']]")
    headers = json.loads(heading.get("hx-headers"))
    assert visitor.get(path, **headers).status_code == 204
    ok(lab.act("revert", job))
    under_way = visitor.get(path, **headers).text
    lab.settle()
    done = visitor.get(path, **headers).text
    assert ("is under way" in under_way, "Reverted" in done, 'value="revert"' in under_way + done) == (
        True,
        True,
        False,
    )


def test_a_cancelled_run_shows_how_long_it_ran(lab, visitor):
    job = lab.submit({"a.py": "LOSS = 1.0\n"})
    run = lab.machines[0].claim()
    Run.objects.filter(pk=run["run"]).update(claimed_at=F("claimed_at") - timedelta(hours=2))
    ok(lab.act("cancel", job))
    assert "2 h" in visitor.text(f"jobs/{job['id']}/", of="runs")


def test_draining_names_the_other_climbs_that_lose_the_node(lab, visitor, owner):
    other = Lab(owner, files=None, name="Other")
    ok(other.post("nodes/", name="box"))
    assert "lose it too: owner/other" in visitor.page("nodes/").xpath("//button[@value='drain']/@data-confirm")[0]
    assert ok(lab.api.get(f"{lab.route}nodes/{lab.climb.nodes.get().id}/drain/")) == {"other_climbs": ["owner/other"]}
    assert "gets no more from owner/test-climb, owner/other." in said(visitor.fill("nodes/", "drain"))


def test_one_score_with_few_digits_is_not_taken_for_rounding(owner):
    lab = Lab(owner)
    machine = lab.attach()

    def prints(score, resolution):
        machine.outcome_of = lambda _: {"ending": "scored", "measurement": {"score": score, "resolution": resolution}}

    def is_warned():
        return any("steps of 0.01" in warning for warning in lab.status()["warnings"])

    prints(0.75, 0.01)
    lab.start()
    assert not is_warned()
    prints(0.81, 0.01)
    lab.outcome({"a.py": "1"})
    assert is_warned()
    prints(0.8125, 0.0001)
    lab.outcome({"a.py": "2"})
    assert not is_warned()
