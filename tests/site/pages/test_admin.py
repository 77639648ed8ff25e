from decimal import Decimal

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.urls import reverse

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.billing.actions import spending
from autolab.climbs.core.locks import from_now
from autolab.climbs.models import Climb, Job, Membership, Message, Run, Step, Thread, Token, User
from autolab.climbs.progress.queries.status import status_of
from autolab.climbs.steps.errors import Postponed
from tests.site.access import walk
from tests.support.lab import Lab, ok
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
        assert root.get(url(model, "changelist") + f"?q={lab.project}").status_code == 200, model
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


def test_locking_a_user_stops_their_climb_and_says_so(lab, owner, root):
    job = lab.submit({"a.py": "LOSS = 1.0\n"})
    lab.machines[0].claim()
    assert "Locked. Stopped owner/test-climb" in act(root, owner, "lock").text
    assert (lab.climb.status, lab.climb.jobs.get(pk=job["id"]).status) == ("stopped", "cancelled")
    lab.work()
    assert "owner, is locked. A site admin can unlock that account, under Users" in status_of(lab.climb).reason
    assert "owner, is locked" in act(root, lab.climb, "start").text
    assert "Still stopped, until a member presses Resume: owner/test-climb" in act(root, owner, "unlock").text
    act(root, lab.climb, "start")
    assert lab.climb.status == "active"


def test_locking_an_owner_says_that_their_team_cannot_resume(lab, owner, teammate, root):
    lab.api.put(f"{lab.route}members/teammate/", {"role": "admin"})
    assert "Other members cannot resume owner/test-climb" in act(root, owner, "lock").text


def test_a_locked_owner_pays_for_no_call_that_a_member_causes(lab, owner, root):
    act(root, owner, "lock")
    step = Step.objects.create(climb=lab.climb, kind="chat", status="running", lease_expires_at=from_now(60))
    with pytest.raises(Postponed, match="is locked"):
        spending.reserve(step, "local:scripted", Decimal(0))


def test_a_climb_s_name_finds_its_rows_and_no_others(lab, owner, root):
    other = Lab(owner, files=None, name="Test climb 2")
    for model in (Climb, Membership, Job, Run):
        found = root.get(url(model, "changelist") + f"?q={lab.project}").context["cl"].result_list
        assert {getattr(row, "climb", row) for row in found} == {lab.climb}, model
    assert root.get(url(Job, "changelist") + f"?q={other.project}").context["cl"].result_count == 0


def test_view_on_site_is_offered_where_it_opens(lab, root):
    def links():
        pages = [root.page(url(type(row), "change", row.pk)) for row in (lab.climb, lab.climb.jobs.get())]
        return [link for page in pages for link in page.xpath("//a[@class='viewsitelink']/@href")]

    assert links() == []
    ok(lab.api.put(f"{lab.route}members/root/", {"role": "viewer"}))
    assert [root.client.get(link, follow=True).status_code for link in links()] == [200, 200]


def test_an_action_is_in_the_history_unless_it_was_refused(lab, owner, root):
    act(root, lab.climb.jobs.get(), "cancel")
    act(root, lab.climb, "stop")
    act(root, accounts.issue_token(owner, "laptop")[0], "revoke")
    assert "Stop: Done." in root.get(url(Climb, "history", lab.climb.pk)).text
    history = [(entry.object_repr, entry.is_deletion()) for entry in LogEntry.objects.order_by("id")]
    assert history == [(lab.project, False), ("laptop", True)]
