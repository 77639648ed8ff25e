"""A revert that conflicts with a later merge, which the agent writes and a person applies."""

import pytest

from tests.support.lab import FILES, ok, refusal
from tests.support.model import call
from tests.support.pages import Visitor, said

LATER = "LOSS = -3.0  # later\n"
UNDONE = "LOSS = -1.0  # later\n"
UNDO = [call("edit_file", path="a.py", old="-3.0", new="-1.0"), call("finish")]


@pytest.fixture
def first(lab):
    """It changed two files and the run command, and a later merge rewrote its line in one of them."""
    first = lab.outcome({"a.py": "LOSS = -2.0\n", "b.py": "LOSS = -1.0\n"}, run="python train.py --fast")
    lab.later = lab.outcome({"a.py": LATER}, name="The later one")
    return first


def written(lab, first, model, reply=UNDO):
    model.functions["code"] = lambda _: reply
    job = ok(lab.post(f"jobs/{first['id']}/revert/", by_agent=True))
    return lab.settle().job(job)


def test_the_agents_revert_reaches_main_only_when_a_person_applies_it(lab, first, model):
    found = ok(lab.api.get(f"{lab.route}jobs/{first['id']}/revert/"))
    assert found == {"conflicts": ["a.py"], "later_jobs": [lab.later["id"]], "obstacle": ""}
    assert f"autolab revert {first['id'][:8]} --agent" in refusal(lab.act("revert", first))

    main = lab.status()["main"]
    proposal = written(lab, first, model)
    assert "+LOSS = -2.0" in model.asked("code")[0].text
    assert (proposal["status"], lab.status()["main"], lab.job(first)["in_main"]) == ("inconclusive", main, True)
    assert "edited a.py for it. Main is unchanged." in proposal["result"]

    lab.outcome({"c.py": "LOSS = -5.0\n"})
    revert = ok(lab.act("merge", proposal))
    assert lab.settle().files() == FILES | {"a.py": UNDONE, "c.py": "LOSS = -5.0\n"}
    assert (lab.climb.main.run_command, lab.job(revert)["origin"]) == ("python train.py", "revert")
    assert (lab.job(first)["reverted_in"], lab.job(lab.later)["in_main"]) == (revert["id"], True)
    assert "no longer has" in refusal(lab.act("merge", proposal))

    ok(lab.act("revert", revert))
    assert (lab.settle().files()["a.py"], lab.job(first)["in_main"]) == (LATER, True)


def test_a_revert_that_main_has_overtaken_is_not_applied(lab, first, model):
    proposal = written(lab, first, model)
    lab.outcome({"a.py": "LOSS = -9.0\n"})
    assert "Ask for the revert again" in refusal(lab.act("merge", proposal))


def test_when_the_agent_gives_up_nothing_is_reverted(lab, first, model):
    proposal = written(lab, first, model, [call("give_up", reason="The later change needs it.")])
    assert (proposal["status"], lab.job(first)["in_main"]) == ("failed", True)
    assert "no change to merge" in refusal(lab.act("merge", proposal))


def test_the_agent_is_not_offered_a_file_that_it_may_not_see(lab, first, model):
    ok(lab.change(hide=["a.py"]))
    assert "a.py is hidden" in refusal(lab.post(f"jobs/{first['id']}/revert/", by_agent=True))
    assert model.asked("code") == []


def test_with_no_model_it_says_so_and_a_clean_revert_needs_none(lab, first):
    assert "has no model" in refusal(lab.post(f"jobs/{first['id']}/revert/", by_agent=True))
    assert ok(lab.post(f"jobs/{lab.later['id']}/revert/", by_agent=True))["status"] == "confirming"


def test_the_page_names_the_conflict_before_anything_is_queued(lab, first, model, owner):
    visitor, path = Visitor(owner, f"/climbs/{lab.project}/"), f"jobs/{first['id']}/"
    assert visitor.page(path).xpath("//button[@value='revert']") == []
    assert "The later one" in said(visitor.send(path, "revert")).partition("This revert would conflict")[2]
    assert lab.jobs(origin="revert") == []

    model.functions["code"] = lambda _: UNDO
    visitor.fill(f"{path}?revert", "agent_revert")
    (proposal,) = lab.settle().jobs(origin="revert")
    assert "The agent has written a revert" in visitor.text(path)
    visitor.fill(f"jobs/{proposal['id']}/", "merge")
    assert lab.settle().files()["a.py"] == UNDONE
