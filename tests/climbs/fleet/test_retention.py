"""The limit on a user's storage, and the expiry of old logs and artifacts."""

from datetime import timedelta

import pytest
from django.utils import timezone

from autolab.climbs.fleet.actions import retention
from autolab.climbs.models import Artifact, Run, Storage
from tests.support.bundles import bundle_of
from tests.support.lab import Lab, Machine, client_of, ok, refusal, upload
from tests.support.pages import Visitor

MB = 1024**2


class Printer(Machine):
    def outcome_of(self, run):
        ok(self.log(run, 0, b"-" * (MB // 4) + b"The end.\n"))
        self.answer = self.upload(run, "plot.png", b"x" * 1000)
        return super().outcome_of(run)


@pytest.fixture
def lab(owner):
    lab = Lab(owner)
    lab.machines.append(Printer(lab))
    return lab.start()


def review(days_later=0):
    earlier = timezone.now() - timedelta(days=days_later)
    Run.objects.filter(ended_at__gt=earlier).update(ended_at=earlier)
    Storage.objects.update(due_at=earlier, measured_at=earlier - timedelta(seconds=1))
    retention.review_due()


def use(lab):
    return ok(lab.api.get("/api/v1/storage/"))


def log_of(lab, run):
    return lab.api.get(f"{lab.route}runs/{run['id']}/log/").content.decode()


def test_storage_is_what_is_on_the_disk_and_is_freed_with_the_climb(lab, teammate, settings):
    runs = Run.objects.count()
    (unmeasured,) = use(lab)["climbs"]
    assert (unmeasured["artifact_bytes"], unmeasured["code_bytes"] > 0) == (1000 * runs, True)
    review()
    on_disk = sum(path.stat().st_size for path in settings.DATA_DIR.rglob("*") if path.is_file())
    assert (use(lab)["used_bytes"], use(lab)["climbs"][0]["log_bytes"]) == (on_disk, (MB // 4 + 9) * runs)
    assert ok(client_of(teammate).get("/api/v1/storage/"))["used_bytes"] == 0
    ok(lab.api.delete(lab.route))
    assert use(lab)["used_bytes"] == 0


def test_over_the_limit_new_code_and_artifacts_are_refused_but_no_run_fails(lab, owner, teammate, settings):
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    worse = lab.submit({"a.py": "LOSS = 1.0\n"})
    review()
    settings.USER_STORAGE_GB = 0.5 / 1024
    lab.settle()
    assert "and the limit is 512 KB" in refusal(lab.machines[0].answer)
    assert lab.job(worse)["status"] == "discarded"
    sent = lab.api.post("/api/v1/uploads/", bundle_of({"a.py": "x"}), content_type="application/octet-stream")
    assert "`autolab storage`" in refusal(sent)
    code = {"upload": upload(client_of(teammate), {"a.py": "x"}), "parent": lab.climb.main.commit, "name": "More"}
    assert "The climbs of owner" in refusal(client_of(teammate).post(f"{lab.route}jobs/", code))
    assert any("logs are shortened" in warning for warning in lab.status()["warnings"])
    assert "of 512 KB" in Visitor(owner).text("/account/", of="storage")
    review(days_later=1)
    short, mains = (log_of(lab, job["runs"][0]) for job in (lab.job(worse), lab.jobs()[0]))
    assert (short[:18], short[-9:], len(short) < MB / 8, len(mains)) == (
        "[Only the end of t",
        "The end.\n",
        True,
        MB // 4 + 9,
    )


def test_uploads_that_wait_count_too(owner, settings):
    settings.USER_STORAGE_GB = 1 / 1024
    answers = [
        client_of(owner).post("/api/v1/uploads/", b"x" * (MB // 3), content_type="application/octet-stream")
        for _ in range(4)
    ]
    assert [answer.status_code for answer in answers] == [201, 201, 201, 400]


def test_old_logs_and_artifacts_expire_if_asked_and_mains_never(
    lab, owner, settings, django_capture_on_commit_callbacks
):
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    lab.outcome({"b.py": "LOSS = -2.0\n"})
    worse = lab.outcome({"c.py": "LOSS = 1.0\n"})
    settings.EXPIRE_AFTER_DAYS = 30
    review(days_later=29)
    settings.EXPIRE_AFTER_DAYS = None
    review(days_later=31)
    assert not Run.objects.exclude(expired_at=None)
    before, settings.EXPIRE_AFTER_DAYS = use(lab)["used_bytes"], 30
    with django_capture_on_commit_callbacks(execute=True):
        review()

    (run,) = lab.job(worse)["runs"]
    (file,) = ok(lab.api.get(f"{lab.route}runs/{run['id']}/artifacts/?wherever=true"))
    assert (run["score"] > 0, use(lab)["used_bytes"] < before) == (True, True)
    assert (Run.objects.get(pk=run["id"]).log_path.exists(), Artifact.objects.get(pk=file["id"]).file.exists()) == (
        False,
        False,
    )
    visitor, page = Visitor(owner, f"/climbs/{lab.project}/"), f"jobs/{worse['id']}/"
    told = [log_of(lab, run), file["note"], refusal(lab.api.get(f"{lab.route}artifacts/{file['id']}/"), 404)]
    told += [visitor.text(page, of="log"), visitor.text(page, of="artifacts")]
    told.append(visitor.client.get(f"{visitor.home}runs/{run['id']}/log/", follow=True).text)
    assert [text for text in told if f"expired on {timezone.now():%Y-%m-%d}" not in text] == []
    kept = [run for job in lab.jobs() if job["id"] != worse["id"] for run in job["runs"]]
    assert {log_of(lab, run)[-9:] for run in kept} == {"The end.\n"}
    assert [each["place"] for each in ok(lab.api.get(f"{lab.route}main/artifacts/"))] == ["server"]
