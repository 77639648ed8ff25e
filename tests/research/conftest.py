import pytest
from django.utils import timezone

from autolab.climbs.experiments.actions import submissions
from autolab.climbs.models import Job, Step
from autolab.climbs.steps.actions import steps
from autolab.research.llm import providers
from autolab.research.llm import request as model_request
from tests.support.lab import ok
from tests.support.model import PROVIDERS
from tests.support.snapshots import started_lab


@pytest.fixture(autouse=True)
def _streams_are_trusted_again(monkeypatch):
    monkeypatch.setattr(model_request, "_unmetered_streams", set())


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
def retry(lab):
    """Do the code step again, without waiting until it is due."""

    def retry():
        Step.objects.update(due_at=timezone.now())
        lab.work("code")
        return Job.objects.latest("created_at")

    return retry


@pytest.fixture
def use(model, settings, monkeypatch):
    def use(name):
        """Make this the server's model. A local one with a slash in its name is served as by OpenRouter."""
        settings.MODEL = name
        if name.startswith("local:") and "/" in name:
            monkeypatch.setattr(providers, "OPENROUTER_HOST", "127.0.0.1")
        for known, (url_variable, key_variable, *_) in PROVIDERS.items():
            if known.split(":")[0] == name.split(":")[0]:
                monkeypatch.setenv(url_variable, model.url)
                monkeypatch.setenv(key_variable, "the-secret-key")

    return use
