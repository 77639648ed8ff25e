import logging
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from kombu import Connection

from autolab.climbs import tasks
from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import locked
from autolab.climbs.engine import worker
from autolab.climbs.engine.actions import advance, sweep
from autolab.climbs.models import Step
from autolab.climbs.steps import wakeups
from autolab.climbs.steps.actions import steps
from autolab.site.log_filters import OnceAMinute
from tests.support.lab import Lab, ok
from tests.support.waiting import PATIENCE_S


@pytest.fixture
def step(lab):
    with locked(lab.climb.id) as climb:
        steps.advance_soon(climb)
    return Step.objects.get()


@pytest.fixture
def nudged(monkeypatch):
    sent = []
    monkeypatch.setattr(wakeups, "wake_worker", sent.append)
    return sent


def test_a_doubled_message_claims_a_step_once(step):
    assert [steps.claim(step.pk) is not None for _ in range(2)] == [True, False]


def test_a_step_is_announced_only_after_its_transaction_commits(lab, nudged, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        lab.submit({"a.py": "x"})
        assert nudged == []
    assert nudged == [Step.objects.get()]


def test_a_nudge_goes_to_the_configured_broker_whichever_celery_app_is_current(settings):
    with Connection(settings.CELERY_BROKER_URL) as broker, broker.SimpleQueue("probe", no_ack=True) as queue:
        wakeups.send("step", 7, "probe")
        assert queue.get(timeout=PATIENCE_S).payload[0] == [7]


def test_the_sweep_resends_a_step_whose_message_was_lost(step, nudged):
    sweep.sweep()
    assert nudged == [step]


def test_a_worker_that_thaws_after_its_lease_changes_nothing(step):
    frozen = steps.claim(step.pk)
    Step.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    sweep.sweep()
    assert steps.claim(step.pk).attempt == 2
    with pytest.raises(Fenced):
        steps.save_progress(frozen)
    with pytest.raises(Fenced):
        steps.finish(frozen)


def test_a_step_that_loses_worker_after_worker_stops_its_climb_only_in_the_end(lab, step):
    troubles = []
    for _ in range(11):
        Step.objects.update(due_at=timezone.now())
        steps.claim(step.pk)
        Step.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
        sweep.sweep()
        troubles.append(lab.climb.trouble)
    assert troubles == [""] * 10 + ["internal_error"]


def test_a_database_that_goes_away_under_a_step_is_not_its_crash(step, monkeypatch, caplog):
    def fail(_):
        raise OperationalError("the connection is lost")

    monkeypatch.setattr(advance, "advance", fail)
    tasks.step_task.run(step.pk)
    assert list(Step.objects.values_list("status", "crashes")) == [("running", 0)]
    assert ("the connection is lost" in caplog.text, "Traceback" in caplog.text) == (True, False)


def test_a_change_while_the_climb_is_advancing_makes_it_advance_again(lab, step):
    running = steps.claim(step.pk)
    lab.submit({"a.py": "x"})
    steps.finish(running)
    assert Step.objects.get().status == "waiting"


def test_a_step_that_always_crashes_asks_for_help_and_other_climbs_carry_on(owner):
    broken, sound = Lab(owner, name="broken").start(), Lab(owner, name="sound")
    broken.expects_crashes = sound.expects_crashes = True
    broken.submit({"a.py": "LOSS = -2.0\n"})
    broken.run_one()
    objects = broken.climb.repository.path / "objects"
    objects.rename(objects.with_name("lost"))
    for _ in range(3):
        Step.objects.update(due_at=timezone.now())
        broken.work()
    sweep.sweep()
    assert broken.status()["agent"] == "needs_attention"
    assert broken.status()["reason"].startswith("Internal error")
    sound.attach(name="other")
    assert sound.start().status()["baseline"] is not None

    objects.with_name("lost").rename(objects)
    ok(broken.post("start/"))
    assert broken.settle().jobs()[-1]["status"] == "merged"


def test_a_message_for_a_step_that_is_gone_does_nothing(lab):
    worker.work_on(10**6)
    assert not Step.objects.exists()


def test_the_log_says_the_same_thing_only_once_a_minute():
    said = [("full", 0), ("full", 30), ("down", 31), ("full", 59), ("full", 61), ("full", 62)]
    repeats = OnceAMinute()
    passed = [at for text, at in said if repeats.filter(logging.makeLogRecord({"msg": text, "created": at}))]
    assert passed == [0, 31, 61]
