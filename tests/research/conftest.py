import pytest

from autolab.climbs.experiments.actions import submissions
from autolab.climbs.models import Job, Step
from autolab.climbs.steps.actions import steps
from tests.support.lab import ok
from tests.support.model import PROVIDERS
from tests.support.snapshots import started_lab


@pytest.fixture
def lab(owner, request):
    """With one run of everything, since these tests are not about noise. Ask for it before `model`, to get a copy."""
    return started_lab(owner, repeats=1, **getattr(request, "param", {}))


@pytest.fixture
def job(lab, model):
    return ok(lab.post("jobs/", idea="Lower the loss."))


@pytest.fixture
def coded(lab, model):
    """Queue an idea, and do only its code step, which is all that most replies need. It returns the job's row."""

    def coded():
        climb = lab.climb
        job = submissions.submit(climb.owner, climb, submissions.Submission(idea="Lower the loss."))
        steps.schedule(climb, Step.Kind.CODE, job)
        lab.work("code")
        return Job.objects.get(pk=job.pk)

    return coded


@pytest.fixture
def use(model, settings, monkeypatch):
    def use(name):
        url_variable, key_variable, *_ = PROVIDERS[name]
        settings.MODEL = name
        monkeypatch.setenv(url_variable, model.url)
        monkeypatch.setenv(key_variable, "the-secret-key")

    return use
