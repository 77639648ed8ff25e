"""Large outputs, with the test standing where a node would."""

import pytest

from autolab.climbs.models import Artifact
from tests.compute.test_pools import Pool
from tests.support.lab import Lab, Machine, ok, refusal
from tests.support.pages import Visitor

MODEL = b"0123456789"


class Saver(Machine):
    def __init__(self, *args, **facts):
        super().__init__(*args, **facts)
        self.held = []

    def outcome_of(self, run):
        assert run["keep"] == ["*.pt"]
        self.held.append(f"{run['run']}.{run['attempt']}")
        too_large = [{"path": "dump.bin", "size_bytes": 10**9, "note": "It is too large."}]
        return super().outcome_of(run) | {"kept": [{"path": "m.pt", "size_bytes": len(MODEL)}], "dropped": too_large}

    def review(self, budget_bytes=1000):
        orders = ok(self.api.post("/api/v1/node/kept/", {"held": self.held, "budget_bytes": budget_bytes}))
        self.held = [name for name in self.held if name not in orders["delete"]]
        return orders["send"]

    def send(self, order, offset, piece):
        route = f"/api/v1/node/kept/{order['id']}/?offset={offset}"
        return self.api.post(route, piece, content_type="application/octet-stream")


@pytest.fixture
def lab(owner):
    lab = Lab(owner, keep=["*.pt"], repeats=3)
    lab.machines.append(Saver(lab))
    return lab.start()


def places_of_main(lab):
    return {each["path"]: each["place"] for each in ok(lab.api.get(f"{lab.route}main/artifacts/"))}


def test_one_run_of_main_is_sent_in_pieces_and_the_others_are_then_deleted(lab, teammate):
    (node,) = lab.machines
    (order,) = node.review()
    assert (len(node.held), places_of_main(lab)) == (3, {"dump.bin": "dropped", "m.pt": "node"})
    assert ok(node.send(order, 0, MODEL[:4])) == ok(node.send(order, 0, MODEL[:4])) == {"offset": 4, "is_done": False}
    assert node.review() == [order | {"offset": 4}]
    assert "more than" in refusal(node.send(order, 4, MODEL))
    refusal(Saver(lab, name="other").send(order, 4, MODEL[4:]), 409)
    assert ok(node.send(order, 4, MODEL[4:]))["is_done"]
    assert (node.review(), node.held, places_of_main(lab)["m.pt"]) == ([], [], "server")
    rest = lab.api.get(f"{lab.route}artifacts/{order['id']}/", HTTP_RANGE="bytes=7-")
    assert (rest.status_code, rest["Content-Length"], rest.getvalue()) == (206, "3", b"789")


def test_a_merge_replaces_mains_files_only_once_its_own_have_arrived(lab, owner, django_capture_on_commit_callbacks):
    (node,) = lab.machines
    (old,) = node.review()
    ok(node.send(old, 0, MODEL))
    loser, winner = lab.outcome({"a.py": "LOSS = 2.0\n"}), lab.outcome({"a.py": "LOSS = -2.0\n"})
    (new,) = node.review()
    assert new["folder"].startswith(winner["runs"][0]["id"])
    assert (file := Artifact.objects.get(pk=old["id"]).file).exists()
    with django_capture_on_commit_callbacks(execute=True):
        ok(node.send(new, 0, MODEL))
    assert not file.exists()
    notes = {each["path"]: each["note"] for each in lab.job(loser)["absent_files"]}
    assert notes == {
        "m.pt": "It was not kept. Its code is not main's.",
        "dump.bin": "It was not kept. It is too large.",
    }
    assert ok(lab.api.get(f"{lab.route}jobs/{loser['id']}/artifacts/")) == []
    assert "m.pt It was not kept" in Visitor(owner, lab.climb.get_absolute_url()).text(f"jobs/{loser['id']}/")


def test_past_its_budget_a_node_drops_a_candidates_files_and_never_mains(lab):
    (node,) = lab.machines
    job = lab.submit({"a.py": "LOSS = -2.0\n"})
    lab.settle(until=lambda: lab.job(job)["status"] == "confirming")
    assert (len(node.review()), len(node.held)) == (1, 4)
    assert (len(node.review(budget_bytes=0)), len(node.held)) == (1, 1)
    assert "--keep-space" in str(lab.job(job)["absent_files"])


def test_a_rented_machine_is_given_back_only_once_mains_files_have_arrived(owner):
    lab = Lab(owner, keep=["*.pt"], repeats=1)
    pool = Pool(lab, max_machines=1)
    ok(lab.post("start/"))
    (order,) = pool.ask()["launch"]
    pool.see(order, "running")
    lab.machines.append(node := Saver(lab, name=order["node"], join_token=order["join_token"]))
    ok(lab.settle().post("stop/"))
    assert pool.ask()["release"] == []
    ok(node.send(*node.review(), 0, MODEL))
    assert pool.ask()["release"] == [order["name"]]
