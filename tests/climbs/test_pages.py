import pytest
from django.contrib import admin
from django.urls import reverse

from autolab.climbs.actions import accounts
from autolab.climbs.models import Climb, User


@pytest.fixture
def browser(client):
    client.defaults["SERVER_NAME"] = "localhost"
    return client


def test_the_climbs_page_is_for_members_and_shows_peoples_text_as_text(lab, browser, owner, outsider):
    lab.submit({"a.py": "x"}, name="<script>alert(1)</script>")
    browser.force_login(owner)
    page = browser.get(lab.status()["url"]).text
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>" not in page
    browser.force_login(outsider)
    assert browser.get(lab.status()["url"]).status_code == 404


def test_the_admin_lists_searches_and_shows_every_model(lab, browser):
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    browser.force_login(accounts.add_user("root", site_admin=True))
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert browser.get(reverse(f"{name}_changelist"), {"q": "a"}).status_code == 200
        if row := model.objects.first():
            page = reverse(f"{name}_change", args=[row.pk])
            assert browser.get(page).status_code == 200
            assert model is User or browser.post(page).status_code == 403


def test_the_admin_changes_a_climb_through_its_actions(lab, browser):
    browser.force_login(accounts.add_user("root", site_admin=True))
    browser.post(reverse("admin:climbs_climb_changelist"), {"action": "stop", "_selected_action": lab.climb.pk})
    assert Climb.objects.get().status == "stopped"
    assert lab.climb.events.last().actor.username == "root"
