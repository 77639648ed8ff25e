import re
import shutil
from copy import deepcopy
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.test import Client
from rest_framework.test import APIClient

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.models import Token, User
from tests.site.access import walk
from tests.site.access.routes import CLIMB
from tests.site.access.routes.nodes import NODE
from tests.support.lab import Lab, client_of, client_with, ok, refusal


@pytest.fixture
def cast(lab, owner, teammate, outsider):
    clients = {"nobody": APIClient(SERVER_NAME="localhost"), "outsider": client_of(outsider), "owner": lab.api}
    for role in ("viewer", "researcher", "admin"):
        clients[role] = client_of(accounts.add_user(role))
        ok(lab.api.put(f"{lab.route}members/{role}/", {"role": role}))
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    return SimpleNamespace(**clients, node=lab.machines[0].api)


def browser_of(who, cast, **options):
    """A node has no session, and shows its token instead."""
    headers = {"Authorization": f"Bearer {cast.node.token}"} if who == "node" else {}
    browser = Client(SERVER_NAME="localhost", headers=headers, **options)
    if who not in ("nobody", "node"):
        browser.force_login(User.objects.get(username=who))
    return browser


def wrong_answers(table, ask, lab, owner, cast, tmp_path, settings):
    names, wrong = walk.names_in(lab, owner), []
    repository = lab.climb.repository.path
    shutil.copytree(settings.DATA_DIR, tmp_path / "saved")
    for (verb, route), (least, body) in table.items():
        for who in walk.worth_asking(least, vars(cast)):
            with transaction.atomic():
                response = ask(who, verb, walk.path_of(route, names), body)
                transaction.set_rollback(True)
            if not repository.exists():  # No rollback brings files back.
                shutil.copytree(tmp_path / "saved", settings.DATA_DIR, dirs_exist_ok=True)
            is_under_climb = route.removeprefix(walk.API_ROOT).startswith(CLIMB)
            gives_climb_away = who == "outsider" and is_under_climb and response.status_code != 404
            if walk.is_turned_away(response) == (who in walk.admitted_by(least)) or gives_climb_away:
                wrong.append((verb, route, who, response.status_code))
    return wrong


def test_every_route_has_an_entry():
    """The admin's routes and git's have tests of their own, below."""
    found = {(verb, route) for verb, route in walk.every_route() if not route.startswith(("admin/", "git/"))}
    assert found == {*walk.API, *walk.PAGES}


def test_every_api_route_admits_exactly_those_it_should(lab, owner, cast, tmp_path, settings):
    clients = vars(cast) | {"site_admin": client_of(accounts.add_user("site_admin", site_admin=True))}

    def ask(who, verb, path, body):
        return getattr(clients[who], verb)(path, body)

    assert wrong_answers(walk.API, ask, lab, owner, cast, tmp_path, settings) == []


def test_every_page_and_form_admits_exactly_those_it_should(lab, owner, cast, tmp_path, settings):
    accounts.add_user("site_admin", site_admin=True)
    browsers = {who: browser_of(who, cast) for who in [*vars(cast), "site_admin"]}
    signed_in = {who: deepcopy(browser.cookies) for who, browser in browsers.items()}

    def ask(who, verb, path, form):
        browsers[who].cookies = deepcopy(signed_in[who])  # No rollback brings cookies back.
        if verb.startswith("do_"):
            verb, form = "post", {"do": verb.removeprefix("do_"), **(form or {})}
        return getattr(browsers[who], verb)(path, form)

    assert wrong_answers(walk.PAGES, ask, lab, owner, cast, tmp_path, settings) == []


def test_no_other_site_can_make_a_signed_in_browser_change_anything(cast):
    browser = browser_of("owner", cast, enforce_csrf_checks=True)
    changes = {
        ("post" if verb.startswith("do_") else verb, re.sub(r"<\w+>", "1", route))
        for (verb, route), (least, _) in (walk.API | walk.PAGES).items()
        if verb != "get" and least not in ("nobody", "session")
    }
    answers = {(verb, route): getattr(browser, verb)(f"/{route}", {}, "application/json") for verb, route in changes}
    assert {key: answer.status_code for key, answer in answers.items() if answer.status_code != 403} == {}


def test_the_django_admin_is_for_site_admins_alone(cast):
    routes = {route for _, route in walk.every_route() if route.startswith("admin/")} - {"admin/login/"}
    paths = {"/" + re.sub(r"<\w+>", "1", route) for route in routes if "(?P" not in route} - {"/admin/logout/"}
    assert {"/admin/", "/admin/climbs/user/1/change/"} <= paths
    for who in vars(cast):  # It knows nothing of a climb's roles, so the highest stands for the rest past the door.
        browser, tried = browser_of(who, cast), paths if who in ("nobody", "owner") else ["/admin/"]
        assert [path for path in tried if not walk.is_turned_away(browser.get(path))] == [], who
    accounts.add_user("site_admin", site_admin=True)
    assert browser_of("site_admin", cast).get("/admin/").status_code == 200


@pytest.mark.parametrize(("verb", "route"), [("get", "info/refs?service=git-{}-pack"), ("post", "git-{}-pack")])
def test_git_serves_members_and_attached_nodes_and_takes_no_push(lab, cast, teammate, verb, route):
    clients = vars(cast) | {"node elsewhere": Lab(teammate).attach().api}
    body = {"data": b"0000", "content_type": "application/x-git"} if verb == "post" else {}

    def statuses(service):
        path = f"/git/{lab.project}.git/{route.format(service)}"
        return {who: getattr(client, verb)(path, **body).status_code for who, client in clients.items()}

    strangers = {"nobody": 401, "outsider": 404, "node elsewhere": 404}
    assert statuses("upload") == dict.fromkeys(clients, 200) | strangers
    assert statuses("receive") == dict.fromkeys(clients, 403) | strangers


def test_a_member_who_is_removed_loses_their_nodes_too(lab, cast):
    node = client_with(ok(cast.researcher.post("/api/v1/nodes/", NODE | {"projects": [lab.project]}))["token"])
    lab.submit({"a.py": "x"})
    offer = {"free_gpus": [], "holding": []}
    run = ok(node.post("/api/v1/node/claim/", offer))["run"]
    ok(lab.api.delete(f"{lab.route}members/researcher/"))
    assert node.post("/api/v1/node/claim/", offer).status_code == 401
    assert lab.machines[0].claim()["run"] == run


def test_the_owner_stays_the_owner(lab, cast):
    assert "cannot change" in refusal(cast.admin.put(f"{lab.route}members/owner/", {"role": "viewer"}))
    assert "cannot change" in refusal(cast.admin.put(f"{lab.route}members/admin/", {"role": "owner"}))
    assert "cannot be removed" in refusal(cast.admin.delete(f"{lab.route}members/owner/"))


def test_a_token_is_stored_only_as_a_hash_and_stops_working_when_revoked(owner):
    made = ok(client_of(owner).post("/api/v1/tokens/", {"name": "laptop"}))
    client = client_with(made["token"])
    assert made["token"] not in str(list(Token.objects.values()))
    ok(client.delete(f"/api/v1/tokens/{made['id'][:6]}/"))
    assert "autolab login" in refusal(client.get("/api/v1/me/"), 401)


def test_a_sign_in_link_works_once_and_is_no_api_token(owner):
    path = accounts.issue_sign_in_path(owner)
    assert client_with(path.split("/")[2]).get("/api/v1/me/").status_code == 401
    first, second = APIClient(SERVER_NAME="localhost"), APIClient(SERVER_NAME="localhost")
    assert first.get(f"{path}?next=//example.org/")["Location"] == "/"
    assert [first.get("/").status_code, second.get(path).status_code, second.get("/").status_code] == [200, 403, 302]
