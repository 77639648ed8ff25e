"""Secrets on their way to a run, and artifacts on their way back."""

import pytest

from autolab.climbs.fleet.actions import artifacts
from autolab.climbs.models import Secret
from tests.support.lab import ok, refusal


@pytest.fixture
def job(lab):
    return lab.submit({"a.py": "LOSS = 1.0\n"})


def test_a_secret_is_encrypted_is_never_shown_and_reaches_only_runs(lab, job, settings):
    stored = ok(lab.api.put(f"{lab.route}secrets/HF_TOKEN/", {"value": " hunter22\n"}))
    assert ok(lab.api.get(f"{lab.route}secrets/")) == [stored]
    assert "hunter22" not in str([stored, *Secret.objects.values(), *lab.climb.events.values()])
    assert lab.machines[0].claim()["secrets"] == {"HF_TOKEN": " hunter22\n"}
    settings.SECRET_KEY = "another"
    assert "Runs get no HF_TOKEN" in str(lab.status()["warnings"])


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("A;rm", "hunter22", "environment variable"), ("AUTOLAB_SEED", "hunter22", "itself"), ("MODE", "off", "masked")],
)
def test_a_secret_that_could_not_work_is_refused(lab, name, value, words):
    assert words in refusal(lab.api.put(f"{lab.route}secrets/{name}/", {"value": value}))


def test_artifacts_are_those_of_the_latest_attempt_and_come_back_as_downloads(
    lab, job, settings, django_capture_on_commit_callbacks
):
    (box,) = lab.machines
    ok(box.upload(first := box.claim(), "old.txt", b"old"))
    ok(box.finish(first, ending="interrupted"))
    run = box.claim()
    for content in (b"first try", b"<script>"):
        ok(box.upload(run, "plots/é 1.html", content))
    assert box.upload(first, "late.txt", b"x").status_code == 409
    ok(box.finish(run))
    assert box.upload(run, "late.txt", b"x").status_code == 409

    (artifact,) = ok(lab.api.get(f"{lab.route}jobs/{job['id']}/artifacts/"))
    download = lab.api.get(f"{lab.route}artifacts/{artifact['id']}/")
    assert (artifact["path"], download.getvalue()) == ("plots/é 1.html", b"<script>")
    assert download["Content-Disposition"].startswith("attachment")
    with django_capture_on_commit_callbacks(execute=True):
        ok(lab.api.delete(lab.route))
    assert list(settings.DATA_DIR.glob("artifacts/*")) == []


def test_artifacts_past_a_limit_or_outside_their_folder_are_refused(lab, job, monkeypatch):
    (box,) = lab.machines
    run = box.claim()
    assert "not a path inside" in refusal(box.upload(run, "../x", b"x"))
    monkeypatch.setattr(artifacts, "MAX_ARTIFACT_BYTES", 5)
    ok(box.upload(run, "a", b"abc"))
    assert "A run keeps at most" in refusal(box.upload(run, "b", b"abc"))
    monkeypatch.setattr(artifacts, "MAX_CLIMB_BYTES", 4)
    assert "climb's artifacts" in refusal(box.upload(run, "b", b"ab"))
