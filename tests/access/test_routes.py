import importlib
import pkgutil
import re
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.urls import URLResolver
from rest_framework.test import APIClient

from autolab.climbs.actions import accounts
from autolab.climbs.models import Token
from autolab.site import urls
from tests.access import routes
from tests.access.routes import CLIMB
from tests.access.routes.nodes import NODE
from tests.support.lab import Lab, client_of, client_with, ok, refusal

RANKS = ["nobody", "outsider", "viewer", "researcher", "admin", "owner"]
# Each route's least rank, and a body that gets past validation. Nodes and site admins stand apart from the ranks.
TABLES = [importlib.import_module(found.name) for found in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")]
ROUTES = {route: entry for table in TABLES for route, entry in getattr(table, "API", {}).items()}


def routes_in(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from routes_in(pattern.url_patterns, route)
        else:
            view = pattern.callback.view_class
            yield from ((verb, route) for verb in ("get", "post", "put", "patch", "delete") if hasattr(view, verb))


@pytest.fixture
def cast(lab, owner, teammate, outsider):
    clients = {"nobody": APIClient(SERVER_NAME="localhost"), "outsider": client_of(outsider), "owner": lab.api}
    for role in ("viewer", "researcher", "admin"):
        clients[role] = client_of(accounts.add_user(role))
        ok(lab.api.put(f"{lab.route}members/{role}/", {"role": role}))
    ok(lab.api.put(f"{lab.route}members/teammate/", {"role": "researcher"}))
    return SimpleNamespace(**clients, node=lab.machines[0].api)


def test_every_route_has_an_entry():
    api = [pattern for pattern in urls.urlpatterns if str(pattern.pattern).startswith("api/v1/")]
    assert {(verb, route.removeprefix("api/v1/")) for verb, route in routes_in(api)} == set(ROUTES)


def test_every_route_admits_exactly_those_it_should(lab, owner, cast):
    names = {k: v for table in TABLES if hasattr(table, "names") for k, v in table.names(lab, owner).items()}
    wrong = []
    for (verb, route), (least, body) in ROUTES.items():
        admitted = {least} if least not in RANKS else {*RANKS[RANKS.index(least) :], *(["node"] * (least == "nobody"))}
        for who, client in vars(cast).items():
            with transaction.atomic():
                status = getattr(client, verb)(
                    "/api/v1/" + re.sub(r"<(\w+)>", lambda m: names[m[1]], route), body
                ).status_code
                transaction.set_rollback(True)
            is_secret_kept = status == 404 or who != "outsider" or not route.startswith(CLIMB)
            if (status not in (401, 403, 404)) != (who in admitted) or not is_secret_kept:
                wrong.append((verb, route, who, status))
    assert wrong == []


def test_git_serves_members_and_attached_nodes_and_takes_no_push(lab, cast, teammate):
    refs = f"/git/{lab.project}.git/info/refs?service=git-upload-pack"
    elsewhere = Lab(teammate).attach().api
    statuses = [
        client.get(refs).status_code for client in (cast.viewer, cast.node, cast.outsider, elsewhere, cast.nobody)
    ]
    assert statuses == [200, 200, 404, 404, 401]
    assert cast.owner.get(refs.replace("upload", "receive")).status_code == 403
    assert cast.owner.post(f"/git/{lab.project}.git/git-receive-pack").status_code == 403


def test_a_member_who_is_removed_loses_their_nodes_too(lab, cast):
    node = client_with(ok(cast.researcher.post("/api/v1/nodes/", NODE | {"projects": [lab.project]}))["token"])
    lab.submit({"a.py": "x"})
    ok(lab.api.delete(f"{lab.route}members/researcher/"))
    assert ok(node.post("/api/v1/node/claim/", {"free_gpus": [], "holding": []})) is None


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


def test_a_password_buys_a_token_and_guessing_is_slowed(owner):
    owner.set_password("correct horse")
    owner.save()
    client = APIClient(SERVER_NAME="localhost", REMOTE_ADDR="127.0.0.9")
    token = ok(client.post("/api/v1/login/", {"username": "owner", "password": "correct horse"}))["token"]
    assert ok(client_with(token).get("/api/v1/me/"))["username"] == "owner"
    guesses = [client.post("/api/v1/login/", {"username": "owner", "password": "x"}).status_code for _ in range(10)]
    assert guesses == [400] * 9 + [429]


def test_a_sign_in_link_works_once_and_is_no_api_token(owner):
    path = accounts.issue_sign_in_path(owner)
    assert client_with(path.split("/")[2]).get("/api/v1/me/").status_code == 401
    first, second = APIClient(SERVER_NAME="localhost"), APIClient(SERVER_NAME="localhost")
    assert first.get(f"{path}?next=//example.org/")["Location"] == "/"
    assert [first.get("/").status_code, second.get(path).status_code, second.get("/").status_code] == [200, 403, 302]
