"""Changing the code that a climb starts from."""

import pytest

from tests.support.lab import FILES, Lab, ok, refusal, upload

MENDED = FILES | {"a.py": "LOSS = 1.0\n"}


@pytest.fixture
def new(owner):
    return Lab(owner)


def push(lab, files, edited_from=None):
    return lab.post("push/", upload=upload(lab.api, files), edited_from=edited_from or lab.climb.main.commit)


def test_the_baseline_is_what_was_pushed(new):
    pushed = ok(push(new, MENDED))
    assert ok(push(new, MENDED))["main"] == pushed["main"]
    new.attach()
    new.start()
    assert [(job["name"], job["commit"]) for job in new.jobs()] == [("Baseline", pushed["main"])]
    assert new.files() == MENDED
    assert new.api.get(f"{new.route}export/patch/").content == b""


def test_a_protected_file_can_be_mended(owner):
    new = Lab(owner, protect=["a.py"])
    assert ok(push(new, MENDED))["evaluation"] != new.created["evaluation"]


def test_a_push_cannot_undo_another(new):
    ok(push(new, MENDED))
    assert "autolab pull" in refusal(push(new, FILES | {"new.py": ""}, new.created["main"]))
    assert new.files() == MENDED


def test_a_queued_experiment_keeps_its_base(new):
    job = new.submit({"a.py": "LOSS = 1.0\n"})
    assert f"autolab cancel {job['id'][:8]}" in refusal(push(new, MENDED, job["commit"]))
    ok(new.act("cancel", job))
    ok(push(new, MENDED, job["commit"]))
    assert new.files() == MENDED


def test_once_started_main_moves_only_by_experiment(new):
    ok(new.post("start/"))
    assert "autolab submit" in refusal(push(new, MENDED))
    assert new.files() == FILES
