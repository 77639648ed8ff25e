"""A form that is sent twice, by a double click or a reload, acts once."""

import re
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F

import autolab.site
from autolab.climbs.models import Climb, Invitation, Job, JoinToken, Message, Token, User
from autolab.memory.models import Memory
from autolab.site.models import SentForm
from autolab.site.pages import resending
from tests.support.pages import said

GOAL = {"name": "Another", "objective": "Minimize val_loss.", "run": "true"}
CREATORS = [
    ("jobs/new/", "experiment", {"idea": "Wider"}, Job),
    ("/account/tokens/", "create", {"name": "laptop"}, Token),
    ("/account/people/", "invite", {}, Invitation),
    ("nodes/", "add", {}, JoinToken),
    ("chat/", "say", {"text": "Try dropout."}, Message),
    ("memory/", "add", {"text": "Dropout hurts."}, Memory),
    ("/climbs/new/", "create", GOAL, Climb),
]


def test_every_form_of_every_template_has_the_one_time_key():
    templates = Path(autolab.site.__file__).with_name("templates").rglob("*.html")
    forms = [(path, form) for path in templates for form in re.findall(r"<form.*?</form>", path.read_text(), re.S)]
    posted = [(path, form) for path, form in forms if re.search("method=.?post", form, re.I)]
    assert len(posted) > 50
    assert [path for path, form in posted if "{% csrf_token %}" not in form] == []


def test_the_second_send_makes_nothing_and_shows_the_same_but_a_new_page_makes_another(lab, visitor):
    User.objects.update(is_superuser=True)
    for path, do, typed, model in CREATORS:
        page, before = visitor.page(path), model.objects.count()
        first, second = (visitor.fill(path, do, page, **typed) for _ in range(2))
        assert (said(second), second.redirect_chain) == (said(first), first.redirect_chain), path
        assert model.objects.count() == before + 1, path
    for _ in range(2):
        visitor.fill("jobs/new/", "experiment", idea="Wider")
    assert len(lab.jobs(idea="Wider")) == 3


def test_a_secret_is_not_readable_in_the_database_and_is_not_shown_by_a_later_reload(visitor):
    page = visitor.page("/account/tokens/")
    secret = re.search(r"autolab_[\w-]+", said(visitor.fill("/account/tokens/", "create", page, name="laptop")))[0]
    assert secret not in str(SentForm.objects.values().get())
    SentForm.objects.update(at=F("at") - resending.KEEP_REPLY)
    later = said(visitor.fill("/account/tokens/", "create", page, name="laptop"))
    assert (secret in later, resending.ALREADY_SENT in later) == (False, True)
    assert (Token.objects.filter(name="laptop").count(), SentForm.objects.get().ciphertext) == (1, "")


def test_a_refused_form_can_be_sent_again_and_so_can_one_with_other_fields_or_files(lab, visitor):
    page = visitor.page("jobs/new/")
    lab.change(max_experiments=0)
    said(visitor.fill("jobs/new/", "experiment", page, idea="Wider"), 400)
    lab.change(max_experiments=None)
    for idea, content in [("Wider", b"1"), ("Deeper", b"1"), ("Deeper", b"2"), ("Deeper", b"2")]:
        said(visitor.fill("jobs/new/", "experiment", page, idea=idea, file=SimpleUploadedFile("a", content)))
    assert [job["idea"] for job in lab.jobs(status="queued")] == ["Wider", "Deeper", "Deeper"]


@pytest.mark.parametrize("first_ends", [True, False])
def test_a_second_send_waits_for_the_first(lab, visitor, monkeypatch, first_ends):
    page = visitor.page("jobs/new/")
    visitor.fill("jobs/new/", "experiment", page, idea="Wider")
    SentForm.objects.update(is_done=False)
    if first_ends:
        monkeypatch.setattr(resending.time, "sleep", lambda _: SentForm.objects.update(is_done=True))
    else:
        monkeypatch.setattr(resending, "WAIT_S", 0)
    shown = said(visitor.fill("jobs/new/", "experiment", page, idea="Wider"), 200 if first_ends else 400)
    assert ("has no answer yet" in shown, len(lab.jobs(idea="Wider"))) == (not first_ends, 1)
