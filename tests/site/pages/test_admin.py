import pytest
from django.apps import apps
from django.contrib import admin
from django.urls import reverse

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.models import Message, Step, Thread, Token, User
from tests.site.access import walk
from tests.support.pages import Visitor

MODELS = [model for model in apps.get_models() if model.__module__.startswith("autolab.")]


@pytest.fixture
def root(data_dir):
    return Visitor(accounts.add_user("root", site_admin=True))


def url(model, view, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args)


def act(root, row, action):
    return root.client.post(url(type(row), "changelist"), {"action": action, "_selected_action": row.pk}, follow=True)


def test_every_model_is_there_with_search_and_filters():
    assert set(admin.site._registry) == set(MODELS)
    assert [
        model for model, page in admin.site._registry.items() if not (page.search_fields and page.list_filter)
    ] == []


def test_every_row_can_be_found_and_read_and_none_added_changed_or_deleted(lab, owner, root):
    walk.names_in(lab, owner)
    hidden = [*Token.objects.values_list("digest", flat=True), lab.climb.secrets.get().ciphertext, owner.password]
    for model in MODELS:
        assert root.get(url(model, "changelist") + "?q=a").status_code == 200, model
        assert root.client.post(url(model, "add")).status_code == 403, model
        if row := model.objects.filter(admin.site._registry[model].shown).first():
            page = root.get(url(model, "change", row.pk))
            assert (page.status_code, [secret for secret in hidden if secret in page.text]) == (200, []), model
            assert {root.client.post(url(model, view, row.pk)).status_code for view in ("change", "delete")} == {403}
            act(root, row, "delete_selected")
            assert model.objects.filter(pk=row.pk).exists(), model


def test_changes_go_through_the_actions_and_their_checks(lab, root):
    act(root, lab.climb, "stop")
    assert (lab.climb.status, lab.climb.events.last().actor.username) == ("stopped", "root")
    assert "has already ended" in act(root, lab.climb.jobs.get(), "cancel").text
    assert "The owner cannot be removed" in act(root, lab.climb.memberships.get(), "remove").text
    assert "Another site admin must" in act(root, User.objects.get(username="root"), "lock").text
    act(root, lab.climb.owner, "lock")
    assert lab.api.get("/api/v1/me/").status_code == 401


def test_a_private_thread_stays_private(lab, owner, root):
    thread = Thread.objects.create(climb=lab.climb, owner=owner, title="Between us")
    message = Message.objects.create(climb=lab.climb, thread=thread, by="person", text="Between us")
    step = Step.objects.create(climb=lab.climb, kind="chat", message=message, transcript=["Between us"])
    for row in (thread, message, step):
        assert "Between us" not in root.get(url(type(row), "changelist")).text
        assert root.get(url(type(row), "change", row.pk)).status_code == 302
