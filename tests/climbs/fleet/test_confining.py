from tests.support.lab import Lab, ok, refusal


def test_a_confined_climb_goes_only_to_nodes_that_can_confine_it(owner):
    lab = Lab(owner, confine=True)
    old = lab.attach(name="old", protocol=1)
    assert "cannot confine" in refusal(lab.post("checks/"))
    ok(lab.post("start/"))
    lab.work()
    assert (old.claim(), "Node old cannot confine runs" in lab.status()["reason"]) == (None, True)

    new = lab.attach(name="new", sandbox="landlock")
    run = new.claim()
    assert run["confine"]
    ok(new.finish(run, ending="scored", measurement={"score": 1.0}, sandbox="landlock"))
    assert ok(lab.api.get(f"{lab.route}runs/{run['run']}/"))["sandbox"] == "landlock"
    assert {each["name"]: each["runs"] for each in ok(lab.api.get(f"{lab.route}nodes/"))} == {
        "new": "confined by landlock",
        "old": "cannot confine",
    }

    ok(lab.change(confine=False))
    lab.work()
    assert old.claim()["confine"] is False
    assert [each["runs"] for each in ok(lab.api.get(f"{lab.route}nodes/"))] == ["unconfined", "unconfined"]


def test_a_climb_is_unconfined_unless_it_asks(lab):
    assert lab.created["confine"] is False
